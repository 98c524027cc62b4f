#pragma once

#include "core/eval/evaluator.h"
#include "linserve/v1/evaluation.pb.h"

namespace linserve::server {

absl::StatusOr<WeightMeaning> DecodeWeightMeaning(v1::WeightMeaning meaning);
absl::StatusOr<EvaluateOptions> DecodeEvaluateOptions(const v1::EvaluateRequest& request);

// Fills in everything but the name and version.
void EncodeEvaluationResult(const EvaluationResult& result, v1::EvaluateResponse* message);

}  // namespace linserve::server
