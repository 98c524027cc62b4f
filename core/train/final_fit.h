#pragma once

#include <functional>

#include "core/diagnose/training_metrics.h"
#include "core/diagnose/uncertainty.h"
#include "core/validate/search.h"

namespace linserve {

// The steps of a final fit that depend on where its rows are.
struct FinalFitSteps {
  // Takes the place of the design's fitter, and reports each iteration. It may be empty.
  std::function<Fit(const std::function<void(size_t, double)>& report)> solve;
  std::function<absl::StatusOr<FitTotals>(const Fit&, const Model&)> totals;
  SandwichSummer sandwich;
  // Adds to the finished model what only rows in memory can give. It may be empty.
  std::function<absl::Status(const Fit&, Model&)> extend;
};

// Those for a design's own rows, with no `solve` or `extend`. They refer to the arguments.
FinalFitSteps StepsForRows(const Job& job, const Design& design);

// Solves the choice's design, and gives the model with its summary and warnings.
absl::StatusOr<Model> FitChoice(const Job& job, const Choice& choice, const FinalFitSteps& steps);

}  // namespace linserve
