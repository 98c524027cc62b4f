#include <algorithm>
#include <utility>

#include "core/solve/methods.h"

namespace linserve {
namespace {

// Proximal gradient descent. Unless the rate is fixed, it takes Barzilai and Borwein's: the length
// of the last step over the change that it made in the gradient.
class GradientMethod final : public Method {
 public:
  GradientMethod(std::optional<double> learning_rate, std::unique_ptr<Method> judge)
      : fixed_(learning_rate.has_value()),
        rate_(learning_rate.value_or(1)),
        judge_(std::move(judge)) {}

  const char* name() const override { return "gradient descent"; }

  Step Propose(const Objective& objective, const Point& point, const Stopping& stopping) override {
    // The penalty is applied by shrinking, so that a strong one does not force small steps.
    const Coefficients gradient =
        point.gradient - objective.penalty.l2.asDiagonal() * point.coefficients;
    if (!fixed_ && iteration_ > 0) {
      const Coefficients moved = point.coefficients - last_coefficients_;
      const Coefficients change = gradient - last_gradient_;
      const double curvature = Dot(moved, change);
      rate_ = std::min(curvature > 0 ? moved.squaredNorm() / curvature : 2 * rate_, 1e12);
    }
    if (fixed_ && iteration_ > 0) {
      // A rate that the line search had to cut would be cut again at every step, at a pass a trial.
      const double taken = (point.coefficients - last_coefficients_).norm() / last_length_;
      if (taken > 0 && taken < 0.1) rate_ *= 10 * taken;
    }
    last_coefficients_ = point.coefficients;
    last_gradient_ = gradient;

    Step step{objective.penalty.Shrink(point.coefficients - rate_ * gradient, rate_) -
              point.coefficients};
    last_length_ = step.direction.norm();
    const double gain = step.direction.squaredNorm() / (2 * rate_);
    step.distance = gain * shortfall_;
    const bool last = iteration_++ == stopping.max_iterations;
    if (last || stopping.Measure(step.distance, point.value) <= stopping.tolerance) {
      step.distance = judge_->Propose(objective, point, stopping).distance;
      if (gain > 0) shortfall_ = std::clamp(step.distance / gain, 1.0, 4 * shortfall_);
    }
    return step;
  }

 private:
  bool fixed_;
  double rate_;
  std::unique_ptr<Method> judge_;
  double shortfall_ = 1;  // how far a step's gain has understated the judge's distance
  size_t iteration_ = 0;
  double last_length_ = 0;  // of the step proposed
  Coefficients last_coefficients_;
  Coefficients last_gradient_;
};

}  // namespace

std::unique_ptr<Method> GradientDescent(std::optional<double> learning_rate,
                                        std::unique_ptr<Method> judge) {
  return std::make_unique<GradientMethod>(learning_rate, std::move(judge));
}

}  // namespace linserve
