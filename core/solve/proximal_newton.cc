#include "core/solve/proximal_newton.h"

#include <algorithm>
#include <cmath>

#include "core/solve/quadratic_lasso.h"

namespace linserve {
namespace {

// The coefficients that are not zero, and those that the gradient would move from zero.
std::vector<Coordinate> UnsettledCoordinates(const Objective& objective, const Point& point) {
  std::vector<Coordinate> working_set;
  for (Index k = 0; k < point.coefficients.cols(); ++k) {
    for (Index j = 0; j < point.coefficients.rows(); ++j) {
      if (point.coefficients(j, k) != 0 ||
          std::abs(point.gradient(j, k)) >= objective.penalty.l1[j]) {
        working_set.push_back({j, k});
      }
    }
  }
  return working_set;
}

// Each move is a read of the rows, so this stops once a round adds little. Returns the decrease.
double MinimizeRoughly(QuadraticLasso& lasso, double least_gain, const Watch& watch) {
  constexpr int kMostRounds = 50;
  double total = 0;
  for (int round = 0; round < kMostRounds && !watch.Cancelled(); ++round) {
    double decrease = lasso.Sweep(0).decrease;
    decrease += lasso.Polish(0).decrease;
    total += decrease;
    if (decrease <= std::max(1e-2 * total, least_gain)) break;
  }
  return total;
}

// The active-set method: it solves for the support exactly, and then lets others in.
double MinimizeExactly(QuadraticLasso& lasso, double least_gain, const Watch& watch) {
  constexpr int kMostRounds = 1000;
  double total = 0;
  for (int round = 0; round < kMostRounds && !watch.Cancelled(); ++round) {
    const double before = total;
    bool changed_signs = round == 0;
    if (round > 0) {
      const QuadraticLasso::Progress sweep = lasso.Sweep(1e-6 * least_gain);
      total += sweep.decrease;
      changed_signs = sweep.changed_signs || sweep.decrease > 1e-6 * total + least_gain;
    }
    // Each further polish has a smaller support, so they end.
    while (changed_signs && !watch.Cancelled()) {
      const QuadraticLasso::Progress polish = lasso.Polish(1e-6 * least_gain);
      total += polish.decrease;
      changed_signs = polish.changed_signs;
    }
    if (round > 0 && total - before <= std::max(1e-9 * total, least_gain)) break;
  }
  return total;
}

}  // namespace

void ProximalNewton::UpdateMatrix(const Objective& objective, const Point& point) {
  // Rows in other processes have no curvatures here.
  if (hessian_ && curvature_.size() > 0) {
    const double change = (point.curvature - curvature_).cwiseAbs().sum();
    if (change <= (slow_ ? 0 : options_.staleness * curvature_.sum())) return;
  }
  hessian_.reset();
  curvature_ = point.curvature;
  hessian_ = objective.coupled ? SoftmaxHessian(*options_.rows, point, options_.movable)
                               : ExplicitHessian(objective, point);
  for (Index j = std::ssize(options_.movable); !objective.coupled && j < point.gradient.rows();
       ++j) {
    options_.movable.push_back({j, 0});
  }
}

Step ProximalNewton::Solve(const Objective& objective, const Point& point, const Stopping& stopping,
                           Coefficients* gradient) {
  if (options_.by_columns) {
    options_.movable = UnsettledCoordinates(objective, point);
    hessian_ = ColumnHessian(*options_.rows, point, options_.movable);
  } else {
    UpdateMatrix(objective, point);
  }
  QuadraticLasso lasso(objective, point, options_.movable, *hessian_);
  const double least_gain = 1e-6 * stopping.tolerance * std::max(point.value, stopping.least_value);
  Step step{Coefficients::Zero(point.coefficients.rows(), point.coefficients.cols())};
  step.distance = options_.by_columns ? MinimizeRoughly(lasso, least_gain, objective.watch)
                                      : MinimizeExactly(lasso, least_gain, objective.watch);
  lasso.WriteStep(step.direction);
  if (gradient != nullptr) lasso.WriteGradient(*gradient);
  if (options_.by_columns) hessian_.reset();  // it refers to the point
  return step;
}

Step ProximalNewton::Propose(const Objective& objective, const Point& point,
                             const Stopping& stopping) {
  Step step = Solve(objective, point, stopping, nullptr);
  const bool converged = stopping.Measure(step.distance, point.value) <= stopping.tolerance;
  slow_ = last_distance_ > 0 && step.distance > 0.1 * last_distance_;
  last_distance_ = converged ? 0 : step.distance;  // the next call is then for another penalty
  return step;
}

void ProximalNewton::MoveToOptimum(const Objective& objective, Point& point,
                                   const Stopping& stopping) {
  const Step step = Solve(objective, point, stopping, &point.gradient);
  point.coefficients += step.direction;
  point.value -= step.distance;
}

}  // namespace linserve
