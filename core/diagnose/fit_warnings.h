#pragma once

#include "core/design/design.h"
#include "core/diagnose/fit_totals.h"
#include "core/model/model.h"
#include "core/solve/fitter.h"

namespace linserve {

// Adds the warnings that only a finished fit can give: separation, non-convergence, dependent
// columns, overfitting, overdispersion, and several inputs that together give the target away.
// `baseline_error` is a constant predictor's.
void AddFitWarnings(const Job& job, const Design& design, const Fit& fit, const FitTotals& totals,
                    double baseline_error, Model& model);

}  // namespace linserve
