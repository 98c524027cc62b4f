#pragma once

#include <functional>

#include "core/diagnose/residual_quantiles.h"
#include "core/validate/folds.h"

namespace linserve {

// Fits the chosen model to a fold's training rows, and scores its others.
using Refit = std::function<absl::StatusOr<Matrix>(const Fold&)>;

// Moves the last time on to that of the latest active row, if that is later.
void AdvanceLastTime(const TrainingData& data, LaterSpread& later);

// Random folds interpolate in time, and a model in use extrapolates. So where an input is a
// timestamp and validation did not follow time, this scores later rows by fits to earlier ones.
absl::StatusOr<LaterRows> ScoreLaterRows(const Job& job, size_t features, const Refit& refit);

}  // namespace linserve
