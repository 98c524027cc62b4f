#pragma once

#include <absl/functional/function_ref.h>

#include "core/train/search.h"
#include "core/train/training_metrics.h"

namespace linserve {

using MeasureErrors =
    absl::FunctionRef<TrainingErrors(const Job&, const Design&, const Fit&, const Model&)>;

// Solves the choice's design, and gives the model with its summary and warnings.
absl::StatusOr<Model> FitChoice(const Job& job, Choice& choice, MeasureErrors measure);

}  // namespace linserve
