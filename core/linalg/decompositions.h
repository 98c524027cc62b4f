#pragma once

#include "core/linalg/matrix.h"

// Decompositions from Eigen's parts, behind plain functions because those are slow to compile.
// Eigen's own cannot be interrupted, and take a minute on a few thousand columns.
namespace linserve {

struct Spectrum {
  Vector values;
  Matrix vectors;  // orthonormal columns
};

// From the lower triangle. The values ascend.
Spectrum SymmetricSpectrum(Matrix a, const Watch& watch = Watch());

// The T that minimises |AT - B|, for an A whose columns are independent.
Matrix NearestCombination(Matrix a, const Matrix& b, const Watch& watch);

}  // namespace linserve
