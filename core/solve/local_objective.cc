#include "core/solve/local_objective.h"

#include <memory>
#include <utility>

#include "core/linalg/factorization.h"
#include "core/linalg/gram.h"
#include "core/linalg/parallel.h"
#include "core/solve/sparse_softmax.h"

namespace linserve {
namespace {

// Null unless the loss is a softmax with a whole vector of classes, no feature is dense, and the
// coefficients are too many for the first cache. Without a ridge, floats might be too coarse.
const SparseSoftmaxHessian* SparseHessianAt(const LocalObjective& objective, const Point& point) {
  constexpr Index kLeastClasses = 8;
  constexpr Index kLeastCoefficients = 8192;
  if (!point.sparse_hessian && objective.coupled && objective.x.dense().empty() &&
      point.coefficients.cols() >= kLeastClasses &&
      point.coefficients.size() >= kLeastCoefficients && !objective.penalty.l2.isZero(0)) {
    point.sparse_hessian =
        std::make_shared<SparseSoftmaxHessian>(objective.responses.weights, point.curvature);
  }
  return point.sparse_hessian.get();
}

}  // namespace

Coefficients Penalty::Shrink(const Coefficients& w, double step) const {
  const Coefficients sizes = (w.cwiseAbs().colwise() - step * l1).cwiseMax(0);
  return (1 + step * l2.array()).inverse().matrix().asDiagonal() *
         sizes.cwiseProduct(w.cwiseSign());
}

Point LocalObjective::At(Coefficients coefficients) const {
  Point point{std::move(coefficients)};
  point.scores.resize(x.rows(), point.coefficients.cols());
  point.curvature.resizeLike(point.scores);
  const auto evaluate = [&](Index first, const Block& scores) {
    point.scores.middleRows(first, scores.rows()) = scores;
    responses.AddOffsets(first, scores);
    return loss.Evaluate(&responses.targets(first, fit), &responses.weights[first], scores,
                         point.curvature.middleRows(first, scores.rows()));
  };
  point.value = x.Pass(point.coefficients, evaluate, &point.gradient);
  // A cancelled pass leaves some rows unset.
  if (x.watch().Cancelled()) point.scores = point.curvature.setZero();
  AddPenalty(point);
  return point;
}

LocalObjective::CurvedRows LocalObjective::CurvedRowsAt(const Point& point) const {
  // Without a ridge on every feature, some direction may need the straight rows' trace of
  // curvature.
  if (point.curvature.cols() > 1 || !(penalty.l2.head(x.features()).array() > 0).all()) return {};
  const double straight = loss.straight_curvature();
  const Index count =
      (point.curvature.col(0).array() > straight * responses.weights.array()).count();
  if (count == 0 || 4 * count > 3 * x.rows()) return {};
  // Each row is written, and kept by moving on, which needs no branch.
  std::vector<uint32_t> rows(count + 1);
  Vector curvature(count + 1);
  for (Index i = 0, kept = 0; i < x.rows(); ++i) {
    rows[kept] = x.block_rows()[i];
    curvature[kept] = point.curvature(i, 0);
    kept += point.curvature(i, 0) > straight * responses.weights[i];
  }
  rows.pop_back();
  return {x.WithRows(std::move(rows)), curvature.head(count)};
}

Coefficients LocalObjective::HessianProduct(const Point& point,
                                            const Coefficients& direction) const {
  if (const auto* sparse = SparseHessianAt(*this, point))
    return sparse->Times(x, penalty.l2, direction);
  const CurvedRows curved = CurvedRowsAt(point);
  const Matrix& curvatures = curved.x ? curved.curvature : point.curvature;
  const auto bend = [&](Index first, Block change) {
    const auto curvature = curvatures.middleRows(first, change.rows()).array();
    Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(change.rows());
    if (loss.coupled()) {
      for (Index k = 0; k < change.cols(); ++k) mean += curvature.col(k) * change.col(k).array();
      mean /= responses.weights.segment(first, change.rows()).array();
    }
    for (Index k = 0; k < change.cols(); ++k) {
      change.col(k) = curvature.col(k) * (change.col(k).array() - mean);
    }
    return 0.0;
  };
  Coefficients product;
  (curved.x ? *curved.x : x).Pass(direction, bend, &product);
  product += penalty.l2.asDiagonal() * direction;
  return product;
}

DiagonalSums LocalObjective::HessianDiagonal(const Point& point) const {
  if (const auto* sparse = SparseHessianAt(*this, point)) return sparse->Diagonal(x);
  const CurvedRows curved = CurvedRowsAt(point);
  const DesignMatrix& rows = curved.x ? *curved.x : x;
  const Matrix curvature = curved.x ? curved.curvature : DiagonalCurvature(point);
  return {rows.MultiplyTransposed(curvature, /*squared=*/true),
          x.intercept() ? rows.MultiplyTransposed(curvature) : Coefficients()};
}

std::vector<Matrix> LocalObjective::HessianBlocks(const Point& point) const {
  const Matrix curvature = DiagonalCurvature(point);
  std::vector<Matrix> blocks(curvature.cols());
  ParallelFor(blocks.size(), [&](size_t k) { blocks[k] = Gram(x, curvature.col(k)); });
  return blocks;
}

Matrix LocalObjective::JointHessian(const Point& point) const {
  const Index width = x.width();
  const Index classes = point.coefficients.cols();
  Matrix hessian = Matrix::Zero(width * classes, width * classes);
  const auto block = [&](Index k, Index l) {
    return hessian.block(k * width, l * width, width, width);
  };
  // Block (k, l) is -X' diag(w p_k p_l) X, and each row of blocks sums to zero.
  for (Index k = 0; k < classes; ++k) {
    const Vector probabilities = point.curvature.col(k).cwiseQuotient(responses.weights);
    for (Index l = 0; l < k && !x.watch().Cancelled(); ++l) {
      const Matrix pair = Gram(x, probabilities.cwiseProduct(point.curvature.col(l)));
      block(k, l) = -pair;
      block(k, k) += pair;
      block(l, l) += pair;
    }
  }
  return hessian;
}

Matrix LocalObjective::ExactInverseFactor(const Point& point, Index output) const {
  return FactorExactly(x, DiagonalCurvature(point).col(output), penalty.l2, {}).inverse_factor;
}

kernels::Pair LocalObjective::ScoreChanges(const Point& point,
                                           const Coefficients& direction) const {
  Eigen::ArrayXXd change = x.Multiply(direction);
  const auto curvature = point.curvature.array();
  if (coupled) change.colwise() -= (curvature * change).rowwise().sum() / responses.weights.array();
  const Eigen::ArrayXXd gains = curvature * change.square();
  return {gains.sum(), (gains * change.square()).sum()};
}

Matrix LocalObjective::DiagonalCurvature(const Point& point) const {
  if (!loss.coupled()) return point.curvature;
  const auto c = point.curvature.array();
  // 1 - p is known only to eps, and must not reach zero while the gradient has not.
  return c * (1 - c.colwise() / responses.weights.array()).max(1e-16);
}

}  // namespace linserve
