#pragma once

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"

namespace linserve {

// Z'DZ in one pass, where Z is X with the `extra` columns after it, and D holds the `weights`, none
// negative.
Matrix Gram(const DesignMatrix& x, const Vector& weights, const Matrix& extra = {});

void MirrorLowerTriangle(Matrix& square);

// The time of Gram, in dense multiplications.
double GramCost(const DesignMatrix& x);

// The most numbers that Gram holds at once, with its result.
double GramNumbers(const DesignMatrix& x, Index extra_columns = 0);

}  // namespace linserve
