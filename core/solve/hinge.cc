#include "core/solve/hinge.h"

#include <algorithm>
#include <utility>

#include "core/loss/margin.h"

namespace linserve {

// hinge(z) is the largest a (1 - z) over a in [0, 1]. Subtracting width (a - multiplier)^2 / 2
// inside that maximum gives a smooth function below the hinge: the smoothed hinge at
// z - width * multiplier, less width * multiplier^2 / 2.
Solution MinimizeHinge(const LocalObjective& objective, Coefficients start,
                       const std::function<std::unique_ptr<Method>()>& method,
                       const Stopping& stopping) {
  constexpr int kMaxRounds = 200;
  constexpr double kLeastWidth = 1e-7;
  const auto y = objective.targets.array();
  const auto row_weights = objective.row_weights.array();
  Eigen::ArrayXd multipliers = Eigen::ArrayXd::Zero(y.size());
  double width = 1;
  Solution solution{.coefficients = std::move(start), .measure = 1};

  for (int round = 0; round < kMaxRounds; ++round) {
    const std::unique_ptr<Loss> loss = SmoothedHingeLoss(width);
    const Vector offsets = -width * y * multipliers;
    const LocalObjective smoothed{
        objective.x, *loss, objective.targets, objective.row_weights, objective.penalty, &offsets};
    const Stopping inner{std::max(0.1 * stopping.tolerance, 0.01 * std::min(solution.measure, 0.1)),
                         stopping.max_iterations - solution.iterations, stopping.least_value};
    Solution next = Descend(smoothed, std::move(solution.coefficients), *method(), inner);

    const Eigen::ArrayXd slack = 1 - y * next.scores.col(0).array();
    const Eigen::ArrayXd best = (multipliers + slack / width).max(0).min(1);
    const double gap =
        (row_weights * (slack.max(0) - best * slack + width / 2 * (best - multipliers).square()))
            .sum();
    multipliers = best;

    next.solver = "method of multipliers with " + next.solver;
    next.iterations += solution.iterations;
    next.objective = (row_weights * slack.max(0)).sum() +
                     objective.penalty.L1Value(next.coefficients) +
                     objective.penalty.L2Value(next.coefficients);
    next.measure += stopping.Measure(gap, next.objective);
    next.converged = next.measure <= stopping.tolerance;
    // A narrower width speeds the multipliers up, and makes each smoothed problem harder.
    if (next.measure > 0.25 * solution.measure) width = std::max(width / 4, kLeastWidth);
    solution = std::move(next);
    if (stopping.report) stopping.report(solution.iterations, solution.measure);
    if (solution.converged || solution.iterations >= stopping.max_iterations ||
        objective.x.watch().Cancelled())
      break;
  }
  return solution;
}

}  // namespace linserve
