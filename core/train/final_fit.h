#pragma once

#include <absl/functional/function_ref.h>

#include "core/diagnose/training_metrics.h"
#include "core/validate/search.h"

namespace linserve {

using MeasureErrors =
    absl::FunctionRef<TrainingErrors(const Job&, const Design&, const Fit&, const Model&)>;

// Solves the choice's design, and gives the model with its summary and warnings.
absl::StatusOr<Model> FitChoice(const Job& job, Choice& choice, MeasureErrors measure);

}  // namespace linserve
