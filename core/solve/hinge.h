#pragma once

#include <functional>
#include <memory>

#include "core/solve/descent.h"
#include "core/solve/local_objective.h"

namespace linserve {

// Minimises an objective with the hinge loss by the method of multipliers: a run of smoothed
// hinges, each shifted by the multipliers of the last and minimised by a new `method`. Each gives a
// lower bound on the optimum, so the measure is a duality gap. The intercept stays free throughout.
Solution MinimizeHinge(const LocalObjective& objective, Coefficients start,
                       const std::function<std::unique_ptr<Method>()>& method,
                       const Stopping& stopping);

}  // namespace linserve
