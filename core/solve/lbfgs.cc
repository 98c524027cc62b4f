#include <deque>
#include <utility>
#include <vector>

#include "core/solve/methods.h"

namespace linserve {
namespace {

class LbfgsMethod final : public Method {
 public:
  explicit LbfgsMethod(MakePreconditioner precondition) : precondition_(std::move(precondition)) {}

  const char* name() const override { return "preconditioned L-BFGS"; }

  Step Propose(const Objective& objective, const Point& point, const Stopping&) override {
    if (iteration_ > 0) Remember(point);
    last_coefficients_ = point.coefficients;
    last_gradient_ = point.gradient;

    Step step;
    if (iteration_ > 0) step = StepFrom(point);
    // Curvature changes fast at first and then settles, so rebuilds come ever more rarely, and only
    // when the last two steps together have gained less than a digit.
    if (iteration_ >= next_rebuild_ && step.distance >= 0.1 * distance_before_last_) {
      preconditioner_ = precondition_(objective, point);
      next_rebuild_ = 3 * iteration_ + 2;
      history_.clear();
      step = StepFrom(point);
    }
    ++iteration_;
    distance_before_last_ = std::exchange(last_distance_, step.distance);
    return step;
  }

 private:
  // A remembered step costs two vectors, which is little beside a pass over the rows.
  static constexpr size_t kMemory = 30;

  struct Secant {
    Coefficients step;
    Coefficients gradient_change;
    double curvature;
  };

  Step StepFrom(const Point& point) const {
    Step step{-InverseHessianTimes(point.gradient)};
    step.distance = -Dot(point.gradient, step.direction) / 2;
    return step;
  }

  void Remember(const Point& point) {
    Secant secant{point.coefficients - last_coefficients_, point.gradient - last_gradient_};
    secant.curvature = Dot(secant.step, secant.gradient_change);
    if (!(secant.curvature > 0)) return;
    history_.push_back(std::move(secant));
    if (history_.size() > kMemory) history_.pop_front();
  }

  // The two-loop recursion.
  Coefficients InverseHessianTimes(Coefficients v) const {
    std::vector<double> shares(history_.size());
    for (size_t i = history_.size(); i-- > 0;) {
      shares[i] = Dot(history_[i].step, v) / history_[i].curvature;
      v -= shares[i] * history_[i].gradient_change;
    }
    v = preconditioner_.solve(v);
    for (size_t i = 0; i < history_.size(); ++i) {
      const Secant& secant = history_[i];
      v += (shares[i] - Dot(secant.gradient_change, v) / secant.curvature) * secant.step;
    }
    return v;
  }

  MakePreconditioner precondition_;
  Preconditioner preconditioner_;
  std::deque<Secant> history_;
  Coefficients last_coefficients_;
  Coefficients last_gradient_;
  double last_distance_ = 0;
  double distance_before_last_ = 0;
  size_t iteration_ = 0;
  size_t next_rebuild_ = 0;
};

}  // namespace

std::unique_ptr<Method> Lbfgs(MakePreconditioner precondition) {
  return std::make_unique<LbfgsMethod>(std::move(precondition));
}

}  // namespace linserve
