#pragma once

#include "core/linalg/matrix.h"

// Eigen's decompositions, behind plain functions because they are slow to compile.
namespace linserve {

struct Spectrum {
  Vector values;
  Matrix vectors;  // orthonormal columns
};

Spectrum SymmetricSpectrum(const Matrix& a);

// The T that minimises |AT - B|, for an A whose columns are independent.
Matrix NearestCombination(Matrix a, const Matrix& b);

}  // namespace linserve
