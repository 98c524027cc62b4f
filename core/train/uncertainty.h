#pragma once

#include <vector>

#include "core/model/model.h"
#include "core/solve/fitter.h"
#include "core/train/design.h"
#include "core/train/job.h"

namespace linserve {

// Gives the model its standard errors, or its summary the reason why it has none.
void AddUncertainty(const Job& job, const Design& design, const Fit& fit, Model& model);

// The positions in `basis.dependent` of all but the reference levels. Those depend on the intercept
// by design.
std::vector<Index> SurprisingDependences(const DesignMatrix& x, const Factorization& basis);

}  // namespace linserve
