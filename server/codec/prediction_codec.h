#pragma once

#include <cstddef>

#include "core/model/predict.h"
#include "linserve/v1/prediction.pb.h"

namespace linserve::server {

PredictOptions DecodePredictOptions(const v1::PredictOptions& message);

// Fills in everything but the name and version.
void EncodePredictions(const Model& model, const PredictOptions& options,
                       const Predictions& predictions, v1::PredictResponse* message);

// An upper bound on a reply's bytes, without its warnings: fixed + rows * per_row.
struct ReplySize {
  size_t fixed = 0;
  size_t per_row = 0;
};
ReplySize PredictionReplySize(const Model& model, const PredictOptions& options);

}  // namespace linserve::server
