#pragma once

#include "core/solve/local_objective.h"

namespace linserve {

// Coefficients near the optimum of a smooth objective, from a small sample of its rows. That saves
// about half of the passes. Returns `start` where the rows are too few to spare a good sample.
// `curvature` is the loss's typical one.
Coefficients SubsampleStart(const LocalObjective& objective, const Coefficients& start,
                            double curvature);

}  // namespace linserve
