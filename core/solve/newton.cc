#include <algorithm>
#include <cmath>
#include <utility>

#include "core/solve/conjugate_gradients.h"
#include "core/solve/methods.h"

namespace linserve {
namespace {

// Solves Hd = -g. After each product, enough(decrease, residual, share) may end it, where `share`
// is what is left of the residual's first size.
template <typename Enough>
Step SolveNewtonSystem(const Objective& objective, const Point& point,
                       const Preconditioner& preconditioner, Index max_iterations,
                       const Enough& enough) {
  const auto multiply = [&](const Coefficients& d) { return objective.HessianProduct(point, d); };
  const auto precondition = std::cref(preconditioner.solve);
  MatrixSystem<decltype(multiply), decltype(precondition)> system{.multiply = multiply,
                                                                  .precondition = precondition,
                                                                  .by_column = false,
                                                                  .residual = -point.gradient};
  const CgProgress progress = ConjugateGradients(system, [&](const CgProgress& now) {
    return (now.iterations > 0 &&
            enough(now.decrease[0], system.residual, now.size[0] / now.first_size[0])) ||
           now.iterations == max_iterations || objective.watch.Cancelled();
  });
  return {.direction = std::move(system.solution), .distance = progress.decrease[0]};
}

class NewtonMethod final : public Method {
 public:
  NewtonMethod(const char* name, MakePreconditioner precondition)
      : name_(name), precondition_(std::move(precondition)) {}

  const char* name() const override { return name_; }

  Step Propose(const Objective& objective, const Point& point, const Stopping& stopping) override {
    const Preconditioner preconditioner = precondition_(objective, point);
    if (!preconditioner.exact) {
      // The residual allowed shrinks with the distance to the optimum, which keeps convergence
      // faster than linear.
      const auto enough = [&](double decrease, const Coefficients&, double share) {
        const double forcing = std::sqrt(stopping.Measure(decrease, point.value));
        return share <= std::clamp(forcing, 1e-3, 0.1);
      };
      // Exact arithmetic would need one iteration an unknown. Rounding needs a few times that.
      const Index most = std::clamp<Index>(4 * point.coefficients.size(), 50, 2000);
      return SolveNewtonSystem(objective, point, preconditioner, most, enough);
    }
    Step step{-preconditioner.solve(point.gradient)};
    step.distance = -Dot(point.gradient, step.direction) / 2;
    const double length = HalleyLength(point, step.distance);
    // Near the optimum the length is 1 but for rounding.
    const bool far = stopping.Measure(step.distance, point.value) > 1e-6;
    last_ = {point.coefficients, point.gradient, step.distance};
    if (far) step.direction *= length;
    return step;
  }

 private:
  struct Visited {
    Coefficients coefficients;
    Coefficients gradient;
    double distance = 0;
  };

  // Where the curvature falls along the way, as it does from a logistic model's start, Newton's
  // steps are too short. The last step tells how fast it falls: taken as exponential, from c0 to c1
  // with the mean s1 - s0 of the slopes' change. Halley's correction then lengthens the part of
  // this step that goes the same way. On five logistic and Poisson tables, that left from a quarter
  // to a three-hundredth of the distance after three steps.
  double HalleyLength(const Point& point, double distance) const {
    if (last_.distance <= 0) return 1;
    const Coefficients moved = point.coefficients - last_.coefficients;
    const double s0 = Dot(last_.gradient, moved);
    const double s1 = Dot(point.gradient, moved);
    if (!(s0 < s1 && s1 < 0)) return 1;
    const double c0 = s0 / (2 * last_.distance) * s0;
    const double c1 = (s1 - s0) / c0 * (s1 - s0);
    const double ahead = -s1 / c1;  // in lengths of the last step
    const double share = std::min(-s1 * ahead / (2 * distance), 1.0);
    const double length = 1 / std::clamp(1 + share * ahead * std::log(c1 / c0) / 2, 2.0 / 3, 1.0);
    return std::isfinite(length) ? length : 1;
  }

  const char* name_;
  MakePreconditioner precondition_;
  Visited last_;
};

}  // namespace

std::unique_ptr<Method> Newton(const char* name, MakePreconditioner precondition) {
  return std::make_unique<NewtonMethod>(name, std::move(precondition));
}

Solution MinimizeQuadratic(const Objective& objective, Coefficients start,
                           const Stopping& stopping) {
  // The intercept has no ridge, but more curvature than any ridge that is below 1.
  const Vector& l2 = objective.penalty.l2;
  const double least = std::min((l2.array() > 0).select(l2, 1).minCoeff(), 1.0);
  const Vector ridge = l2.cwiseMax(least);
  const auto measure = [&](const Coefficients& gradient, double value) {
    return stopping.Measure(gradient.rowwise().squaredNorm().cwiseQuotient(ridge).sum() / 2, value);
  };
  Solution solution{.solver = "conjugate gradients"};
  Point point = objective.At(std::move(start));
  const double first = measure(point.gradient, point.value);
  const auto enough = [&](double decrease, const Coefficients& residual, double) {
    const double now = measure(residual, point.value - decrease);
    const double spent = 1.0 * ++solution.iterations / stopping.max_iterations;
    // Digits come at a steady or rising rate, so a hopeless run shows early.
    const double gained = std::log(first / now) / std::log(first / stopping.tolerance);
    return now <= stopping.tolerance / 2 || (spent > 0.2 && gained < 0.7 * spent);
  };
  const Step step = SolveNewtonSystem(objective, point, DiagonalPreconditioner(objective, point),
                                      static_cast<Index>(stopping.max_iterations), enough);
  point = objective.At(point.coefficients + step.direction);
  solution.objective = point.value;
  solution.measure = measure(point.gradient, point.value);
  solution.converged = solution.measure <= stopping.tolerance;
  solution.coefficients = std::move(point.coefficients);
  solution.scores = std::move(point.scores);
  return solution;
}

std::unique_ptr<Method> FactoringNewton(bool joint, const std::vector<Index>& pinned) {
  return Newton("Newton", [=](const Objective& objective, const Point& point) {
    std::optional<Preconditioner> whole;
    if (joint) whole = JointPreconditioner(objective, point, pinned);
    return whole ? *std::move(whole) : BlockPreconditioner(objective, point, pinned);
  });
}

}  // namespace linserve
