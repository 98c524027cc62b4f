#include "core/solve/descent.h"

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

namespace linserve {
namespace {

// A lower point along `direction`, or none if rounding hides every decrease.
std::optional<Point> LowerPoint(const Objective& objective, const Point& from,
                                const Coefficients& direction, bool last) {
  constexpr double kRounding = 1e-14;  // of an objective summed over many rows
  double slope = Dot(from.gradient, direction);
  if (objective.penalty.has_l1()) {
    slope += objective.penalty.L1Value(from.coefficients + direction) -
             objective.penalty.L1Value(from.coefficients);
  }
  std::optional<Point> point;
  const auto change_at = [&](double length) {
    Coefficients tried = from.coefficients + length * direction;
    point.reset();
    return point.emplace(last ? objective.AtEnd(std::move(tried)) : objective.At(std::move(tried)))
               .value -
           from.value;
  };
  if (!SearchLine(slope, kRounding * from.value, change_at, objective.watch)) point.reset();
  return point;
}

}  // namespace

bool SearchLine(double slope, double noise, absl::FunctionRef<double(double)> change_at,
                const Watch& watch) {
  constexpr int kMaxTrials = 60;  // each at least halves the step, and 2^-60 of one is rounding
  constexpr double kSufficientDecrease = 1e-4;  // the usual constant of Armijo's condition
  double length = 1;
  for (int trial = 0; slope < noise && trial < kMaxTrials && !watch.Cancelled(); ++trial) {
    const double change = change_at(length);
    if (change <= kSufficientDecrease * length * slope + noise) return true;
    // The lowest point of the parabola through what is known, kept from shrinking too fast.
    const double lowest = -slope * length / (2 * (change - slope * length));
    length *= std::isfinite(lowest) ? std::clamp(lowest, 0.1, 0.5) : 0.1;
  }
  return false;
}

Solution Descend(const Objective& objective, Coefficients start, Method& method,
                 const Stopping& stopping) {
  Point point = objective.At(std::move(start));
  Solution solution = DescendFrom(objective, point, method, stopping);
  solution.coefficients = std::move(point.coefficients);
  solution.scores = std::move(point.scores);
  return solution;
}

Solution DescendFrom(const Objective& objective, Point& point, Method& method,
                     const Stopping& stopping) {
  // A step within rounding may still improve the coefficients, but a run of them leads nowhere.
  constexpr int kMaxStalls = 5;
  Solution solution{.solver = method.name(), .measure = std::numeric_limits<double>::infinity()};
  int stalls = 0;
  while (!solution.converged && stalls < kMaxStalls && !objective.watch.Cancelled()) {
    const Step step = method.Propose(objective, point, stopping);
    solution.measure = stopping.Measure(step.distance, point.value);
    solution.converged = solution.measure <= stopping.tolerance;
    if (stopping.report) stopping.report(solution.iterations, solution.measure);
    if (solution.iterations == stopping.max_iterations) break;
    // The step that shows convergence is taken too. For Newton's method it doubles the digits.
    // Under a very loose tolerance it may be long enough to fail.
    const bool last = solution.converged && solution.measure < 0.01;
    std::optional<Point> next = LowerPoint(objective, point, step.direction, last);
    if (!next) break;
    stalls = next->value < point.value ? 0 : stalls + 1;
    point = *std::move(next);
    ++solution.iterations;
  }
  solution.objective = point.value;
  return solution;
}

}  // namespace linserve
