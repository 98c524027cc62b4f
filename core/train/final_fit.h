#pragma once

#include <functional>

#include "core/diagnose/training_metrics.h"
#include "core/validate/search.h"

namespace linserve {

// The steps of a final fit that depend on where its rows are.
struct FinalFitSteps {
  std::function<absl::StatusOr<FitTotals>(const Fit&, const Model&)> totals;
  // Adds to the finished model what only rows in memory can give. It may be empty.
  std::function<absl::Status(const Fit&, Model&)> extend;
};

// Solves the choice's design, and gives the model with its summary and warnings.
absl::StatusOr<Model> FitChoice(const Job& job, const Choice& choice, const FinalFitSteps& steps);

}  // namespace linserve
