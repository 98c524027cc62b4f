#pragma once

#include <functional>
#include <memory>

#include "core/loss/bounded_slope.h"
#include "core/solve/descent.h"
#include "core/solve/local_objective.h"

namespace linserve {

// Minimises an objective with the hinge or the quantile loss by the method of multipliers: a run of
// smoothed losses, each shifted by the multipliers of the last and minimised by a new `method`.
// Each gives a lower bound on the optimum, so the measure is a duality gap. The intercept stays
// free throughout. `residual_size` is the typical size of a residual at the start.
//
// A `wide` problem first tries dual coordinate descent, whose multipliers this method then takes
// over if it has not converged.
Solution MinimizePiecewiseLinear(const LocalObjective& objective, Slopes slopes,
                                 double residual_size, Coefficients start, bool wide,
                                 const std::function<std::unique_ptr<Method>()>& method,
                                 const Stopping& stopping);

}  // namespace linserve
