#pragma once

#include "core/linalg/matrix.h"

namespace linserve {

// The value with the share `level` of the weight below it. Where that share falls exactly between
// two values it is their mean, as for the median of an even count. Weights are above zero, and
// there is at least one. It takes linear time.
double WeightedQuantile(const Vector& values, const Vector& weights, double level);

}  // namespace linserve
