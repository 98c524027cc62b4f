#pragma once

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"

namespace linserve {

struct Moments {
  Vector means;
  Vector deviations;  // of the population; exactly zero for a constant dense column
};

// The moments of each feature of an unscaled matrix, under weights that sum to 1. They neither
// overflow nor underflow for any finite column. `as_read` says that the rows and weights are the
// table's own, so that the moments which its blocks carry hold.
Moments FeatureMoments(const DesignMatrix& x, const Vector& weights, bool as_read = false);

// Adds rows whose share of the weight of all is `share`.
void MergeMoments(Moments& moments, const Moments& other, double share);

// The power of two that brings `magnitude` into [1, 2), as far as one exists. 1 for zero.
double UnitScale(double magnitude);

}  // namespace linserve
