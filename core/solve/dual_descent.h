#pragma once

#include <optional>

#include "core/loss/bounded_slope.h"
#include "core/solve/descent.h"
#include "core/solve/local_objective.h"

namespace linserve {

// Minimises an objective with the hinge or the quantile loss by coordinate descent on its dual
// (Hsieh et al. 2008), whose unknowns are the rows' slopes. The measure is a duality gap.
//
// It needs a ridge on every feature, and is quick only where the ridge is strong beside the rows'
// lengths. Elsewhere it returns nothing, and where progress is slow it ends before it has
// converged. `residual_size` is the typical size of a residual at the start.
std::optional<Solution> DescendDual(const LocalObjective& objective, Slopes slopes,
                                    double residual_size, const Coefficients& start,
                                    const Stopping& stopping, Vector& multipliers);

}  // namespace linserve
