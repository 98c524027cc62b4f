#pragma once

#include <cstdint>
#include <span>

#include "core/design/job.h"
#include "core/linalg/design_matrix.h"

namespace linserve {

// Sums over the training rows at the final fit, which add up over parts of the rows. Each row
// counts by its own weight times a unit, without class weights, as in an evaluation.
struct FitTotals {
  enum Column {
    kWeight,
    kError,          // of the kind that validation reports
    kConstantError,  // regression: the same of the constant model
    kMistakes,       // classification: under the model's own decision rule
    kPearson,        // the squared gradient over the expected curvature
    kCurvature,
    kExpResidual,  // with a log target
    kSaturated,    // the part of the log likelihood that depends on the target alone
    kLogWeight,    // of the row's own weight, and not multiplied by it
    kActual,       // the target, under the log link
    kExpected,     // its prediction
    kColumns,
  };

  Matrix sums;    // one row for each regressed target, or one for a classifier
  Matrix levels;  // for a rating table: each column's exposure and claims. Else empty.

  double Mean(Column column, Index target = 0) const {
    return sums(target, column) / sums(target, kWeight);
  }
};

// Whether a model of this spec gets a rating table.
bool HasRatingTable(const Spec& spec);

// The `levels` of such a model, from the features `x` of `rows`.
Matrix SumLevels(const Job& job, const DesignMatrix& x, std::span<const uint32_t> rows);

// `x` and `scores` belong to `rows`. `constants` are a regression's constant scores.
absl::StatusOr<FitTotals> SumFitTotals(const Job& job, const std::vector<Calibration>& calibration,
                                       const DesignMatrix& x, std::span<const uint32_t> rows,
                                       const Matrix& scores, const Vector& constants, double unit);

}  // namespace linserve
