#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/linalg/feature_block.h"

namespace linserve {

// Matrices here are laid out row after row.

// rows x outputs: intercepts + (features - centers) * coefficients, with `coefficients` features x
// outputs. Large inputs use every core. A row's scores do not depend on the rows beside it.
std::vector<double> LinearScores(const std::vector<FeatureBlock>& blocks, size_t rows,
                                 std::span<const double> centers,
                                 std::span<const double> coefficients,
                                 std::span<const double> intercepts);

}  // namespace linserve
