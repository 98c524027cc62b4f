#pragma once

#include <vector>

#include "core/solve/descent.h"

namespace linserve {

// For an unpenalised loss that never reaches zero: the columns whose coefficients would grow
// without bound because some rows can be classified perfectly. Empty if the optimum is finite.
std::vector<Index> UnboundedColumns(const Objective& objective, const Solution& solution,
                                    Method& newton);

}  // namespace linserve
