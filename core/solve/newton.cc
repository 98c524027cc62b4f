#include <algorithm>
#include <cmath>
#include <utility>

#include "core/solve/methods.h"

namespace linserve {
namespace {

// Preconditioned conjugate gradients for Hd = -g, as in the truncated Newton method. The residual
// allowed shrinks with the distance to the optimum, which keeps convergence faster than linear.
Step ConjugateGradients(const Objective& objective, const Point& point,
                        const Preconditioner& preconditioner, const Stopping& stopping) {
  // Exact arithmetic would need one iteration an unknown. Rounding needs a few times that.
  const Index max_iterations = std::clamp<Index>(4 * point.coefficients.size(), 50, 2000);
  Coefficients residual = -point.gradient;
  Coefficients search = preconditioner.solve(residual);
  double size = Dot(residual, search);
  const double first_size = size;
  Step step{Coefficients::Zero(residual.rows(), residual.cols())};
  for (Index i = 0; i < max_iterations && size > 0 && !objective.watch.Cancelled(); ++i) {
    const Coefficients product = objective.HessianProduct(point, search);
    const double curvature = Dot(search, product);
    if (!(curvature > 0)) break;
    const double length = size / curvature;
    step.direction += length * search;
    step.distance += length * size / 2;
    residual -= length * product;
    const Coefficients solved = preconditioner.solve(residual);
    const double next_size = Dot(residual, solved);
    const double forcing = std::sqrt(stopping.Measure(step.distance, point.value));
    if (next_size <= std::clamp(forcing, 1e-3, 0.1) * first_size) break;
    search = solved + (next_size / size) * search;
    size = next_size;
  }
  return step;
}

class NewtonMethod final : public Method {
 public:
  NewtonMethod(const char* name, MakePreconditioner precondition)
      : name_(name), precondition_(std::move(precondition)) {}

  const char* name() const override { return name_; }

  Step Propose(const Objective& objective, const Point& point, const Stopping& stopping) override {
    const Preconditioner preconditioner = precondition_(objective, point);
    if (!preconditioner.exact)
      return ConjugateGradients(objective, point, preconditioner, stopping);
    Step step{-preconditioner.solve(point.gradient)};
    step.distance = -Dot(point.gradient, step.direction) / 2;
    return step;
  }

 private:
  const char* name_;
  MakePreconditioner precondition_;
};

}  // namespace

std::unique_ptr<Method> Newton(const char* name, MakePreconditioner precondition) {
  return std::make_unique<NewtonMethod>(name, std::move(precondition));
}

std::unique_ptr<Method> FactoringNewton(bool joint, const std::vector<Index>& pinned) {
  return Newton("Newton", [=](const Objective& objective, const Point& point) {
    std::optional<Preconditioner> whole;
    if (joint) whole = JointPreconditioner(objective, point, pinned);
    return whole ? *std::move(whole) : BlockPreconditioner(objective, point, pinned);
  });
}

}  // namespace linserve
