#pragma once

#include <cstdint>
#include <vector>

#include "core/model/predict.h"
#include "inference/inference.pb.h"

namespace linserve::server {

// The tensors that a model answers with. They follow scikit-learn's methods of the same names.
enum class Output { kPredict, kPredictProba, kClasses, kDecisionFunction };

// Those that the request names or, if it names none, all that the model has.
absl::StatusOr<std::vector<Output>> ChooseOutputs(const Model& model,
                                                  const inference::ModelInferRequest& request);
// What a prediction must work out for them.
PredictOptions OptionsFor(const std::vector<Output>& outputs);
void EncodeOutputs(const Model& model, const Predictions& predictions,
                   const std::vector<Output>& outputs, bool raw,
                   inference::ModelInferResponse* response);

void DescribeOutputs(const Model& model, inference::ModelMetadataResponse* metadata);

}  // namespace linserve::server
