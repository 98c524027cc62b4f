#include "core/solve/multipliers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/solve/dual_descent.h"

namespace linserve {

// The loss of the residual r is the largest b r over the allowed slopes b. Subtracting
// width (b - multiplier)^2 / 2 inside that maximum gives a smooth function below the loss: the
// rounded loss at r + width * multiplier, less width * multiplier^2 / 2.
Solution MinimizePiecewiseLinear(const LocalObjective& objective, Slopes slopes,
                                 double residual_size, Coefficients start, bool wide,
                                 const std::function<std::unique_ptr<Method>()>& method,
                                 const Stopping& stopping) {
  constexpr int kMaxRounds = 200;
  // The rounded part's curvature is then at most 1e14 times the trace, which doubles can factor.
  constexpr double kLeastWidth = 1e-7;
  constexpr double kTrace = 1e-7;
  const Responses& given = objective.responses;
  const Index rows = given.rows();
  const Vector offsets = given.has_offsets() ? given.offsets : Vector::Zero(rows);
  Responses shifted{.targets = objective.targets(), .weights = given.weights};
  Vector multipliers = Vector::Zero(rows);
  double width = residual_size;
  Solution solution{.coefficients = std::move(start), .measure = 1};
  if (wide) {
    if (auto dual = DescendDual(objective, slopes, residual_size, solution.coefficients, stopping,
                                multipliers))
      solution = *std::move(dual);
  }
  for (int round = 0;
       round < kMaxRounds && !solution.converged && solution.iterations < stopping.max_iterations;
       ++round) {
    const LossPtr loss = BoundedSlopeLoss(slopes, width, kTrace / residual_size);
    shifted.offsets = offsets - width * multipliers;
    // Each round is solved a little more exactly than the last one's gap.
    const Stopping inner{
        .tolerance = std::max(0.1 * stopping.tolerance, 0.01 * std::min(solution.measure, 0.1)),
        .max_iterations = stopping.max_iterations - solution.iterations,
        .least_value = stopping.least_value};
    Solution next = Descend(LocalObjective(objective.x, *loss, shifted, objective.penalty),
                            std::move(solution.coefficients), *method(), inner);

    double mean_loss = 0;
    double gap = 0;
    for (Index i = 0; i < rows; ++i) {
      const double target = shifted.targets(i, 0);
      const double residual = target - next.scores(i, 0) - offsets[i];
      const double exact = residual * slopes.At(residual, target);
      const double best = slopes.Clamp(multipliers[i] + residual / width, target);
      const double change = best - std::exchange(multipliers[i], best);
      mean_loss += given.weights[i] * exact;
      gap += given.weights[i] * (exact - best * residual + width / 2 * change * change);
    }

    next.solver = "method of multipliers with " + next.solver;
    next.iterations += solution.iterations;
    next.objective = mean_loss + objective.penalty.L1Value(next.coefficients) +
                     objective.penalty.L2Value(next.coefficients);
    next.measure += stopping.Measure(gap, next.objective);
    next.converged = next.measure <= stopping.tolerance;
    // A narrower width speeds the multipliers up, and makes each smoothed problem harder.
    if (next.measure > 0.25 * solution.measure) {
      width = std::max(width / 4, kLeastWidth * residual_size);
    }
    solution = std::move(next);
    if (stopping.report) stopping.report(solution.iterations, solution.measure);
    if (objective.x.watch().Cancelled()) break;
  }
  return solution;
}

}  // namespace linserve
