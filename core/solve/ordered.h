#pragma once

#include <vector>

#include "core/solve/descent.h"

namespace linserve {

// Says that one coefficient is at least another. -1 stands for the number zero.
struct Ordering {
  Index above = -1;
  Index below = -1;
};

// The method forms the Hessian, and a matrix with a row and a column for each ordering.
inline constexpr Index kMostOrderedFeatures = 3000;
inline constexpr size_t kMostOrderings = 1000;

// For each ordering, how far the rows of `w` are on the right side of it.
Matrix Differences(const Matrix& w, const std::vector<Ordering>& orderings);
bool Obeys(const Coefficients& coefficients, const std::vector<Ordering>& orderings);
// Takes away the small violations that rounding or a solver has left.
void Enforce(const std::vector<Ordering>& orderings, Coefficients& w);

// Minimises a smooth objective with one output and no L1 term under the orderings, which `start`
// obeys. The result obeys them exactly.
Solution MinimizeInOrder(const Objective& objective, Coefficients start,
                         const std::vector<Ordering>& orderings, const Stopping& stopping);

}  // namespace linserve
