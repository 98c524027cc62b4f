#pragma once

#include "core/design/design.h"
#include "core/model/model.h"
#include "core/solve/fitter.h"

namespace linserve {

// Adds the warnings that only a finished fit can give: separation, non-convergence, dependent
// columns, overfitting, and several inputs that together give the target away. `baseline_error`
// is a constant predictor's.
void AddFitWarnings(const Design& design, const Fit& fit, double baseline_error, Model& model);

}  // namespace linserve
