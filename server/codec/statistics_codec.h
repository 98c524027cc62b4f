#pragma once

#include "core/model/inference.h"
#include "linserve/storage/v1/model.pb.h"
#include "linserve/v1/statistics.pb.h"

namespace linserve::server {

// What a model knows beyond its coefficients: their errors, its residuals, level totals and path.

void EncodeInference(const Inference& inference, v1::Inference* message);
// `ratios` says whether scores are logarithms of odds or of means.
void EncodeEstimate(const Estimate& estimate, bool ratios, v1::Estimate* message);
void EncodeFitTests(const Uncertainty& uncertainty, v1::GetInferenceResponse* message);
void EncodeRating(const Rating& rating, v1::Rating* message);
void EncodePathCoefficient(const PathCoefficient& coefficient, v1::PathCoefficient* message);

void EncodeStoredStatistics(const Model& model, storage::v1::Model* message);
void DecodeStoredStatistics(const storage::v1::Model& message, Model* model);

}  // namespace linserve::server
