#pragma once

#include "core/design/design.h"
#include "core/diagnose/fit_totals.h"
#include "core/model/model.h"
#include "core/solve/fitter.h"

namespace linserve {

// Adds what the solver has found: separation, non-convergence, dependent columns and
// overdispersion.
void AddSolverWarnings(const Job& job, const Design& design, const Fit& fit,
                       const FitTotals& totals, Model& model);

// Adds what the model's errors show: overfitting, no gain over a constant, whose error is
// `baseline_error`, and several inputs that together give the target away.
void AddErrorWarnings(const Job& job, double baseline_error, Model& model);

}  // namespace linserve
