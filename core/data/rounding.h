#pragma once

#include <span>
#include <vector>

#include "core/data/schema.h"

// Round numbers that stand in for the cells of training rows, which are some people's data.

namespace linserve {

// The number with the fewest digits from `value` to `limit`, and of those the nearest to `value`.
double RoundedToward(double value, double limit);

// A range that holds this one, and is wider by at most a tenth at each end.
NumberRange RoundedOutward(const NumberRange& range);

// Rising points, each moved by at most a tenth of the distance to a neighbour. The first moves
// down, and the others up.
std::vector<double> RoundedPoints(std::span<const double> points);

}  // namespace linserve
