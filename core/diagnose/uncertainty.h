#pragma once

#include <vector>

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/diagnose/fit_totals.h"
#include "core/model/model.h"
#include "core/solve/fitter.h"

namespace linserve {

// Gives the model its standard errors, or its summary the reason why it has none.
void AddUncertainty(const Job& job, const Design& design, const Fit& fit, const FitTotals& totals,
                    Model& model);

// The positions in `basis.dependent` of all but the reference levels. Those depend on the intercept
// by design.
std::vector<Index> SurprisingDependences(const DesignMatrix& x, const Factorization& basis);

}  // namespace linserve
