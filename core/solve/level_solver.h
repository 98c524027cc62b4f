#pragma once

#include <cstdint>
#include <vector>

#include "core/linalg/laplacian_factor.h"
#include "core/solve/absorption.h"

namespace linserve {

// Weighted least squares on the levels of some categories alone: solves D'WD a = b, where D has a
// column for each level.
//
// The largest category's block is diagonal, so it is eliminated exactly. What is left, the Schur
// complement, is a graph Laplacian on each other category's levels, which are joined wherever they
// share a level of the largest. Conjugate gradients solve it. They read cells, which are the
// distinct combinations of levels, and skip a level that has only one, so nearly nested categories
// make each step cheap. Their graph is poorly connected, though, so where the diagonal proves a
// slow preconditioner, an approximate Cholesky factor takes its place.
class LevelSolver {
 public:
  // `x` outlives this, and each of its rows has a level in every factor.
  LevelSolver(const DesignMatrix& x, const std::vector<Absorption::Factor>& factors);

  // One for each row, none negative.
  void SetWeights(const Vector& weights);

  // `sums` has a row for each column of x. Those of the levels hold b, and get a. Each column's
  // fitted values are left with a weighted squared error of about its `allowed`. Returns whether
  // they got there.
  bool Solve(Coefficients& sums, const Eigen::ArrayXd& allowed);

 private:
  using Row = Eigen::RowVectorXd;

  size_t others() const { return others_.size(); }
  // These move a row of numbers between a level of the largest category and the other levels of its
  // cells, by the cells' weights.
  void Gather(size_t level, const Coefficients& from, double* to) const;
  void Scatter(size_t level, const double* from, Coefficients& to) const;
  // Adds up use(level, room for a row, sum) over the largest category's levels.
  template <typename Use>
  Coefficients SumOverLevels(Index columns, const Use& use) const;
  Coefficients Multiply(const Coefficients& direction) const;
  Coefficients Precondition(const Coefficients& residual) const;
  void FactorLaplacians();
  bool Iterate(Coefficients residual, const Eigen::ArrayXd& allowed, Coefficients& solution);

  const DesignMatrix& x_;
  Category largest_;
  std::vector<Category> others_;
  // Each other category's first unknown, and then the count of unknowns.
  std::vector<Index> firsts_ = {0};

  // The cells are sorted by their level of the largest category. Each has one entry for each other.
  std::vector<uint32_t> cell_of_row_;
  std::vector<uint32_t> starts_;    // each level's first cell, and then the count of cells
  std::vector<uint32_t> unknowns_;  // one an entry
  std::vector<double> weights_;     // one an entry

  Vector inverse_weights_;  // of the largest category's levels
  Vector movers_;           // each unknown's weight in the levels that have several cells
  Vector inverse_diagonal_;
  bool slow_ = false;
  std::vector<LaplacianFactor> laplacians_;
};

}  // namespace linserve
