#pragma once

#include <vector>

#include "core/linalg/design_matrix.h"
#include "core/solve/objective.h"

namespace linserve {

// The softmax Hessian at one point, for rows with nothing but sparse entries and an intercept.
//
// Its sums wait on the cache, so they are taken in floats. They only steer Newton's step. The
// objective and its gradient stay in doubles, and so the optimum is as exact.
class SparseSoftmaxHessian {
 public:
  // `curvature` is each class's probability times the row's weight.
  SparseSoftmaxHessian(const Vector& weights, const Matrix& curvature);

  // The Hessian, with `ridge` on its diagonal, times `direction`.
  Coefficients Times(const DesignMatrix& x, const Vector& ridge,
                     const Coefficients& direction) const;
  DiagonalSums Diagonal(const DesignMatrix& x) const;

 private:
  using Floats = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  // What add(row, room, sums) makes of all rows, with `width` sums for each column of `x`.
  template <typename Add>
  Floats Sum(const DesignMatrix& x, Index width, const Add& add) const;

  Index classes_;
  double mean_weight_;
  Eigen::VectorXf weights_;  // over their mean
  Floats probabilities_;
  std::vector<size_t> likeliest_;
};

}  // namespace linserve
