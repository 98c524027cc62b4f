#pragma once

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"

namespace linserve {

// Z'DZ in one pass, where Z is X with the `extra` columns after it, and D holds the `weights`, none
// negative.
Matrix Gram(const DesignMatrix& x, const Vector& weights, const Matrix& extra = {});

// Adds Z'Z to the lower triangle of `gram`, and may change the upper one. `tile` holds `rows` rows
// of Z, few enough to stay in cache.
void AddLowerTriangle(kernels::Strided<const double> tile, Index rows, Block gram);

void MirrorLowerTriangle(Matrix& square);

// The time of Gram, in dense multiplications.
double GramCost(const DesignMatrix& x);

}  // namespace linserve
