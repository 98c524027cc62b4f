#pragma once

#include "core/eval/evaluator.h"
#include "linserve/v1/evaluation.pb.h"

namespace linserve::server {

absl::StatusOr<WeightMeaning> DecodeWeightMeaning(v1::WeightMeaning meaning);

// Of a request to evaluate, compare or promote.
template <typename Request>
absl::StatusOr<SamplingOptions> DecodeSampling(const Request& request) {
  ASSIGN_OR_RETURN(const WeightMeaning meaning, DecodeWeightMeaning(request.weights_are()));
  return SamplingOptions{.weight_column = std::string(request.weight_column()),
                         .weights_are = meaning,
                         .plain_rows = request.plain_rows()};
}

absl::StatusOr<EvaluateOptions> DecodeEvaluateOptions(const v1::EvaluateRequest& request);

// Fills in everything but the name and version.
void EncodeEvaluationResult(const EvaluationResult& result, v1::EvaluateResponse* message);

}  // namespace linserve::server
