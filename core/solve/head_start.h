#pragma once

#include "core/solve/objective.h"

namespace linserve {

// Weights near the optimum of a smooth objective, from a small sample of its rows. That saves about
// half of the passes. Returns `start` where the rows are too few to spare a good sample.
Weights HeadStart(const Objective& objective, const Weights& start);

}  // namespace linserve
