#pragma once

#include <vector>

#include <absl/status/status.h>

#include "core/model/model.h"
#include "core/model/scoring.h"

namespace linserve {

// Prediction intervals: Student's for unpenalised least squares, and otherwise conformal ones.

// Refuses a level out of range, and says why a model has no intervals.
absl::Status CheckIntervals(const Model& model, double level);

// How many numbers AppendIntervals holds for each row.
size_t IntervalNumbers(const Model& model);

// Appends rows x targets ends. The model and the level have passed CheckIntervals.
void AppendIntervals(const Model& model, const ScoredRows& rows, double level,
                     std::vector<double>& lower, std::vector<double>& upper);

}  // namespace linserve
