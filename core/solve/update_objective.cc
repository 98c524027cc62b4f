#include "core/solve/update_objective.h"

#include <utility>

#include "core/linalg/cholesky.h"

namespace linserve {

Coefficients UpdateObjective::PastProduct(const Coefficients& direction) const {
  Coefficients product(direction.rows(), direction.cols());
  for (Index k = 0; k < direction.cols(); ++k) {
    const Matrix& hessian = past_.HessianOf(fit + k);
    const Vector step = direction.col(k);
    if (past_.whole) {
      product.col(k) = Product(hessian, step);
      continue;
    }
    // One part moves the mean score, and the other moves each column around that. Levels keep their
    // whole diagonal, which is exact for a step that leaves the mean where it is.
    const auto firsts = hessian.col(1);
    const double total = x.intercept() ? firsts[x.features()] : 0;
    const Vector means = total > 0 ? Vector(firsts / total) : Vector::Zero(firsts.size());
    Vector diagonal = hessian.col(0);
    for (const Index j : x.dense_columns()) {
      diagonal[j] = std::max(0.0, diagonal[j] - means[j] * firsts[j]);
    }
    product.col(k) = diagonal.cwiseProduct(step) + means * firsts.dot(step);
  }
  return product;
}

Point UpdateObjective::At(Coefficients coefficients) const {
  Point point = LocalObjective::At(std::move(coefficients));
  const Index outputs = point.coefficients.cols();
  const Coefficients moved = point.coefficients - past_.center.middleCols(fit, outputs);
  const Coefficients slope = past_.gradient.middleCols(fit, outputs);
  const Coefficients bend = PastProduct(moved);
  point.value += past_.value + Dot(moved, slope + bend / 2);
  point.gradient += slope + bend;
  return point;
}

Coefficients UpdateObjective::HessianProduct(const Point& point,
                                             const Coefficients& direction) const {
  return LocalObjective::HessianProduct(point, direction) + PastProduct(direction);
}

DiagonalSums UpdateObjective::HessianDiagonal(const Point& point) const {
  DiagonalSums sums = LocalObjective::HessianDiagonal(point);
  for (Index k = 0; k < sums.squares.cols(); ++k) {
    const Matrix& hessian = past_.HessianOf(fit + k);
    sums.squares.col(k) += past_.whole ? Vector(hessian.diagonal()) : Vector(hessian.col(0));
    if (x.intercept()) sums.firsts.col(k) += hessian.rightCols(1);
  }
  return sums;
}

std::vector<Matrix> UpdateObjective::HessianBlocks(const Point& point) const {
  std::vector<Matrix> blocks = LocalObjective::HessianBlocks(point);
  for (Index k = 0; k < std::ssize(blocks); ++k) blocks[k] += past_.HessianOf(fit + k);
  return blocks;
}

Matrix UpdateObjective::JointHessian(const Point& point) const {
  Matrix hessian = LocalObjective::JointHessian(point);
  for (Index k = 0, width = x.width(); k < point.coefficients.cols(); ++k) {
    hessian.block(k * width, k * width, width, width) += past_.HessianOf(k);
  }
  return hessian;
}

Matrix UpdateObjective::ExactInverseFactor(const Point& point, Index output) const {
  Matrix hessian = std::move(HessianBlocks(point)[output]);
  hessian.diagonal() += penalty.l2;
  return Cholesky(std::move(hessian), {}, watch).InverseFactor();
}

Coefficients UpdateObjective::LeastNorm(const Point& point, const Vector& scales) const {
  const Matrix hessian = std::move(HessianBlocks(point)[0]);
  const Cholesky factor(hessian, {}, watch);
  const Vector kept = factor.InverseFactor().diagonal();
  // A column that the factor left out is a combination of the others.
  Matrix null_space(x.width(), (kept.array() == 0).count());
  if (null_space.cols() == 0) return point.coefficients;
  for (Index j = 0, n = 0; j < x.width(); ++j) {
    if (kept[j] != 0) continue;
    null_space.col(n++) = Vector::Unit(x.width(), j) - factor.Solve(hessian.col(j));
  }
  const Matrix scaled = (scales.asDiagonal() * null_space).transpose();
  const Cholesky overlaps(Product(scaled, scaled.transpose()), {}, watch);
  const Vector along = Product(scaled, scales.cwiseProduct(point.coefficients.col(0)));
  return point.coefficients - Product(null_space, overlaps.Solve(along));
}

}  // namespace linserve
