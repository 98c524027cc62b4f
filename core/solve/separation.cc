#include "core/solve/separation.h"

namespace linserve {

// Separated data passes the stopping test, because the rows in question soon add nothing to the
// objective. But Newton's step for e^-z is always 1: it goes on moving those rows' scores by about
// that much, while near a finite optimum it moves none.
std::vector<Index> UnboundedColumns(const Objective& objective, const Solution& solution,
                                    Method& newton) {
  if (!solution.converged) return {};
  // A few full steps leave nothing of the finite part of the problem, whatever solver ran.
  const Stopping exacting{.least_value = 1};
  Point point = objective.At(solution.coefficients);
  Step step = newton.Propose(objective, point, exacting);
  constexpr int kConfirmations = 4;
  for (int round = 0; round < kConfirmations; ++round) {
    if (round > 0) {
      point = objective.At(point.coefficients + step.direction);
      step = newton.Propose(objective, point, exacting);
    }
    // The typical squared change, among the rows that the step's gain comes from.
    const auto [gain, weighted] = objective.ScoreChanges(point, step.direction);
    // It is about 1 under separation and falls to rounding otherwise, so 0.01 is far from both.
    if (!(weighted > 0.01 * gain)) return {};
  }
  const Vector growth = step.direction.cwiseAbs().rowwise().maxCoeff();
  const double least = 1e-3 * growth.maxCoeff();
  std::vector<Index> columns;
  for (Index j = 0; j < growth.size(); ++j) {
    if (growth[j] > least) columns.push_back(j);
  }
  return columns;
}

}  // namespace linserve
