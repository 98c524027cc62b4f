#pragma once

#include <cstdint>
#include <span>

#include "core/linalg/design_matrix.h"

// The two halves of a pass over a design's categories, for some rows of its blocks. Column j of the
// design has the element j * step of `values` or `sums`.
namespace linserve::kernels {

// Adds the value of each of row i's levels to out[i].
void LevelScores(const DesignMatrix& x, std::span<const uint32_t> rows, const double* values,
                 size_t step, double* out);
// Adds r[i] to the sum of each of row i's levels.
void LevelSums(const DesignMatrix& x, std::span<const uint32_t> rows, const double* r, size_t step,
               double* sums);

}  // namespace linserve::kernels
