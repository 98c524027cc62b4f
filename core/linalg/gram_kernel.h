#pragma once

#include <cstddef>

#include "core/linalg/kernels.h"

namespace linserve::kernels {

// Adds Z'Z to the lower triangle of `gram`, and may change the upper one. Z has `width` columns,
// and its row i is that of `tile` times factors[i]. The columns of `gram` are contiguous.
void AddLowerTriangle(Strided<const double> tile, const double* factors, size_t rows, size_t width,
                      Strided<double> gram);

}  // namespace linserve::kernels
