#pragma once

#include "core/model/coefficients.h"
#include "core/model/effects.h"
#include "core/model/inference.h"
#include "core/model/rating_table.h"
#include "linserve/v1/statistics.pb.h"
#include "server/codec/field_copy.h"

namespace linserve::server {

// What a model knows beyond its coefficients: their errors, its residuals, level totals and path.

void CopyFields(FieldCopy copy, Coefficient& own);
void CopyFields(FieldCopy copy, Effect& own);
void CopyFields(FieldCopy copy, Rating& own);
void CopyFields(FieldCopy copy, PathCoefficient& own);
// With a stored model: all but its info, features and the arrays that may be very long.
void CopyFields(FieldCopy copy, Model& own);

// `ratios` says whether scores are logarithms of odds or of means.
void EncodeEstimate(const Estimate& estimate, bool ratios, v1::Estimate* message);
void EncodeFitTests(const Uncertainty& uncertainty, v1::GetInferenceResponse* message);

}  // namespace linserve::server
