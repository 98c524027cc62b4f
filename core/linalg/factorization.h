#pragma once

#include <vector>

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"

namespace linserve {

// The matrix A = X'DX + diag(ridge), taken apart, and the least-squares solutions that it gives.
// Columns that depend on others are left out, with a coefficient of zero.
struct Factorization {
  std::vector<Index> dependent;
  // One column v for each of `dependent`, with 1 in that place and Xv = 0 to rounding.
  Matrix null_space;
  // F, with FF' the inverse of A over the columns kept, and origin'F without cancellation.
  Matrix inverse_factor;
  Vector origin_factor;

  // For each target y: the w that minimises (y - Xw)'D(y - Xw) + w'diag(ridge)w, that minimum, and
  // origin'w without cancellation.
  Coefficients solution;
  Vector minimum;
  Vector at_origin;
};

// Factors by Householder QR in double-double arithmetic, which loses no digit of the inputs at any
// condition that they can express. One pass, about twenty times as slow as a Gram matrix.
//
// A column is dependent where it completes a combination v whose |Xv| the rounding of the inputs
// could explain. The intercept is tried first, and the first level of each category after its
// others, so that it becomes their reference.
Factorization FactorExactly(const DesignMatrix& x, const Vector& weights, const Vector& ridge,
                            const Matrix& targets);

// FactorExactly in steps, for rows that are in several places. A triangle is the R of sqrt(D) [X
// Y], with its high parts to the left of its low parts.
Matrix TriangleOf(const DesignMatrix& x, const Vector& weights, const Matrix& targets);
Matrix MergeTriangles(const Matrix& a, const Matrix& b, const Watch& watch);
// Of `x` it reads only the layout.
Factorization FactorTriangle(const DesignMatrix& x, const Matrix& triangle, double total_weight,
                             const Vector& ridge);

// The time of FactorExactly, in dense multiplications.
double ExactFactorCost(const DesignMatrix& x);

// The most numbers that FactorExactly holds at once, with its result.
double ExactFactorNumbers(const DesignMatrix& x, Index targets);

}  // namespace linserve
