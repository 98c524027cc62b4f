#include "core/solve/objective.h"

#include <utility>

namespace linserve {

Weights Penalty::Shrink(const Weights& w, double step) const {
  const Weights sizes = (w.cwiseAbs().colwise() - step * l1).cwiseMax(0);
  return (1 + step * l2.array()).inverse().matrix().asDiagonal() *
         sizes.cwiseProduct(w.cwiseSign());
}

Point Objective::At(Weights weights) const {
  Point point{std::move(weights)};
  point.scores.resize(x.rows(), point.weights.cols());
  point.curvature.resizeLike(point.scores);
  const auto evaluate = [&](Index first, Block scores) {
    point.scores.middleRows(first, scores.rows()) = scores;
    if (offsets != nullptr) scores.col(0) += offsets->segment(first, scores.rows());
    return loss.Evaluate(&targets[first], &row_weights[first], scores,
                         point.curvature.middleRows(first, scores.rows()));
  };
  point.value = x.Pass(point.weights, evaluate, &point.gradient);
  if (x.watch().Cancelled())
    point.scores = point.curvature.setZero();  // the pass left some rows unset
  point.value += penalty.L2Value(point.weights);
  if (penalty.has_l1()) point.value += penalty.L1Value(point.weights);
  point.gradient += penalty.l2.asDiagonal() * point.weights;
  return point;
}

Weights Objective::HessianProduct(const Point& point, const Weights& direction) const {
  const auto bend = [&](Index first, Block change) {
    const auto curvature = point.curvature.middleRows(first, change.rows()).array();
    Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(change.rows());
    if (loss.coupled()) {
      for (Index k = 0; k < change.cols(); ++k) mean += curvature.col(k) * change.col(k).array();
      mean /= row_weights.segment(first, change.rows()).array();
    }
    for (Index k = 0; k < change.cols(); ++k) {
      change.col(k) = curvature.col(k) * (change.col(k).array() - mean);
    }
    return 0.0;
  };
  Weights product;
  x.Pass(direction, bend, &product);
  product += penalty.l2.asDiagonal() * direction;
  return product;
}

Matrix Objective::DiagonalCurvature(const Point& point) const {
  if (!loss.coupled()) return point.curvature;
  const auto c = point.curvature.array();
  // 1 - p is known only to eps, and must not reach zero while the gradient has not.
  return c * (1 - c.colwise() / row_weights.array()).max(1e-16);
}

}  // namespace linserve
