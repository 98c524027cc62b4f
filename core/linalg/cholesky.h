#pragma once

#include <vector>

#include "core/linalg/matrix.h"
#include "core/linalg/watch.h"

namespace linserve {

// A = LL' for a positive semidefinite A, leaving out the rows and columns that make it singular.
// Their unknowns are zero in every solution.
class Cholesky {
 public:
  // Leaves out the `pinned` columns, those that are zero, and those that rounding cannot tell from
  // a combination of earlier ones. `watch` outlives this.
  Cholesky(Matrix a, const std::vector<Index>& pinned, const Watch& watch);

  // Whether any column was left out for the last of those reasons.
  bool ill_conditioned() const { return ill_conditioned_; }

  // A^-1 b.
  Vector Solve(Vector b) const;
  // F = L'^-1, so that A^-1 = FF'. It is zero in the rows and columns left out.
  Matrix InverseFactor() const;
  Matrix Lower() const;

  // Adds A's new last columns, which include their rows' square.
  void Append(Matrix columns);
  // Takes out one row and column, in the time of a Solve.
  void Remove(Index position);

 private:
  Index size() const { return inverse_diagonal_.size(); }
  // b = L^-1 b, for the first size() rows.
  void SolveLower(Block b) const;

  const Watch* watch_;
  Matrix lower_;             // with room to grow
  Vector inverse_diagonal_;  // zero where left out
  bool ill_conditioned_ = false;
};

}  // namespace linserve
