#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>

#include "core/solve/objective.h"

namespace linserve {

// When a solver stops.
struct Stopping {
  double tolerance = 0;
  size_t max_iterations = 0;
  // An objective below this counts as this, so that one which tends to zero can converge.
  double least_value = 0;
  // Hears of each iteration and its measure, unless empty.
  std::function<void(size_t iteration, double measure)> report;

  // The distance to the optimum as a share of the objective. It has no units.
  double Measure(double distance, double value) const {
    return distance <= 0 ? 0 : distance / std::max(value, least_value);
  }
};

// Where a solver ended.
struct Solution {
  Coefficients coefficients;
  Matrix scores;  // XW, for the rows in memory
  std::string solver;
  size_t iterations = 0;
  double objective = 0;
  double measure = 0;
  bool converged = false;
};

struct Step {
  Coefficients direction;
  // An estimate of how far the objective is above its optimum.
  double distance = 0;
};

// A way of choosing downhill steps whose natural length is 1.
class Method {
 public:
  virtual ~Method() = default;
  virtual const char* name() const = 0;
  virtual Step Propose(const Objective& objective, const Point& point,
                       const Stopping& stopping) = 0;
};

// Armijo's backtracking line search, from a length of 1. `change_at` gives the change in the
// objective, whose derivative is `slope` at the start and whose rounding is `noise`. Returns
// whether the last length tried is acceptable.
bool SearchLine(double slope, double noise, absl::FunctionRef<double(double length)> change_at,
                const Watch& watch);

// Follows the method's steps, each with a line search, until its distance meets the tolerance.
Solution Descend(const Objective& objective, Coefficients start, Method& method,
                 const Stopping& stopping);
// The same, moving a point that is known already. The result lacks its coefficients and scores.
Solution DescendFrom(const Objective& objective, Point& point, Method& method,
                     const Stopping& stopping);

}  // namespace linserve
