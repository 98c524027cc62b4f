#pragma once

#include <span>
#include <vector>

#include "core/features/axis.h"
#include "core/linalg/matrix.h"

namespace linserve {

// Where each slot of `other` lies on `axis`. Both read the same column, and a bin lies where it
// begins.
std::vector<AxisPosition> SlotsOn(const Axis& axis, const Axis& other);

// A table's values, cells x outputs, on other slots of its axis `a`. It loses nothing if those are
// finer.
Matrix Regridded(const Matrix& values, std::span<const Axis> axes, size_t a, const Axis& other);

}  // namespace linserve
