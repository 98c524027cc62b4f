#include "core/solve/sparse_softmax.h"

#include <algorithm>

#include "core/linalg/parallel.h"
#include "core/linalg/softmax_kernel.h"

namespace linserve {

SparseSoftmaxHessian::SparseSoftmaxHessian(const Vector& weights, const Matrix& curvature)
    : classes_(curvature.cols()),
      mean_weight_(weights.size() > 0 ? weights.mean() : 1),
      weights_((weights / mean_weight_).cast<float>()),
      likeliest_(weights.size()) {
  // Products with less would leave the normal floats, which slows some processors a hundredfold.
  constexpr double kLeastProbability = 1e-16;
  constexpr Index kLine = kernels::kFloatsInLine;
  constexpr Index kRun = 64;  // rows, which stay in cache from class to class
  const Index rows = weights.size();
  probabilities_.setZero(rows, (classes_ + kLine - 1) / kLine * kLine);
  const Vector inverses = weights.cwiseInverse();
  for (Index first = 0; first < rows; first += kRun) {
    const Index end = std::min(first + kRun, rows);
    for (Index k = 0; k < classes_; ++k) {
      for (Index i = first; i < end; ++i) {
        const double probability = std::max(curvature(i, k) * inverses[i], kLeastProbability);
        probabilities_(i, k) = static_cast<float>(probability);
        // Without a majority no class is near certain, and any will do.
        if (probability > 0.5) likeliest_[i] = k;
      }
    }
  }
}

template <typename Add>
SparseSoftmaxHessian::Floats SparseSoftmaxHessian::Sum(const DesignMatrix& x, Index width,
                                                       const Add& add) const {
  const auto sum_rows = [&](Index begin, Index end) {
    Floats sums = Floats::Zero(x.width(), width);
    Eigen::VectorXf room(probabilities_.cols());
    Entries entries;
    for (Index i = begin; i < end && (i % 256 != 0 || !x.watch().Cancelled()); ++i) {
      x.LoadRow(i, entries);
      add({.indices = entries.indices,
           .values = entries.values.data(),
           .probabilities = &probabilities_(i, 0),
           .likeliest = likeliest_[i],
           .weight = weights_[i]},
          room.data(), sums.data());
    }
    return sums;
  };
  x.CountPass();
  return ParallelSum<Floats>(0, x.rows(), PartCount(x.ProductCost(), x.width()), sum_rows,
                             [](Floats& left, const Floats& right) { left += right; });
}

Coefficients SparseSoftmaxHessian::Times(const DesignMatrix& x, const Vector& ridge,
                                         const Coefficients& direction) const {
  const Index width = probabilities_.cols();
  const double size = std::max(direction.cwiseAbs().maxCoeff(), 1e-300);
  Floats unit(direction.rows(), width);
  unit.rightCols(width - classes_).setZero();
  unit.leftCols(classes_) = (direction * (1 / size)).cast<float>();
  const Floats sums = Sum(x, width, [&](const kernels::SoftmaxRow& row, float* room, float* out) {
    kernels::AddSoftmaxProduct(row, width, unit.data(), room, out);
  });
  Coefficients product(direction.rows(), classes_);
  for (Index j = 0; j < product.rows(); ++j) {
    product.row(j) = size * mean_weight_ * sums.row(j).head(classes_).cast<double>() +
                     ridge[j] * direction.row(j);
  }
  return product;
}

DiagonalSums SparseSoftmaxHessian::Diagonal(const DesignMatrix& x) const {
  const Index width = probabilities_.cols();
  const Floats sums =
      Sum(x, 2 * width, [&](const kernels::SoftmaxRow& row, float* room, float* out) {
        kernels::AddSoftmaxDiagonal(row, width, room, out);
      });
  const auto part = [&](Index first) -> Coefficients {
    return mean_weight_ * sums.middleCols(first, classes_).cast<double>();
  };
  return {part(0), x.intercept() ? part(width) : Coefficients()};
}

}  // namespace linserve
