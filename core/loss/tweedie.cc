#include <cmath>
#include <memory>

#include "core/linalg/kernels.h"
#include "core/loss/loss.h"

namespace linserve {
namespace {

// With a = 2 - power, b = 1 - power and u = score - ln y, half the deviance is
//
//     y^a ((e^(a u) - 1) / a - (e^(b u) - 1) / b),   or e^(a score) / a where y = 0.
//
// Each fraction tends to u as its denominator tends to 0, which gives the Poisson and gamma losses.
// Written so, it keeps its digits where the mean is close to a large y.
class Tweedie final : public Loss {
 public:
  explicit Tweedie(double power) : a_(2 - power), b_(1 - power) {}

  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    const Terms terms = TermsOf(targets, scores);
    const Eigen::Map<const Eigen::ArrayXd> w(weights, scores.rows());
    scores.col(0) = w * (terms.expected - terms.observed);
    curvature.col(0) = w * (a_ * terms.expected - b_ * terms.observed);
    return (w * terms.losses).sum();
  }

  Vector RowLosses(const double* targets, const ConstBlock& scores) const override {
    return TermsOf(targets, scores).losses;
  }

 private:
  // e^700 is near the largest double. A row beyond it has an infinite loss.
  static constexpr double kLargestExponent = 700;

  struct Terms {
    Eigen::ArrayXd losses;
    Eigen::ArrayXd expected;  // mean^a
    Eigen::ArrayXd observed;  // y mean^b
  };

  static Eigen::ArrayXd Mapped(void (*kernel)(double*, size_t), Eigen::ArrayXd x) {
    kernel(x.data(), x.size());
    return x;
  }

  // (e^(rate u) - 1) / rate.
  static Eigen::ArrayXd Growth(double rate, const Eigen::ArrayXd& u) {
    if (rate == 0) return u;
    return Mapped(kernels::Expm1, (rate * u).min(kLargestExponent)) * (1 / rate);
  }

  Terms TermsOf(const double* targets, const ConstBlock& scores) const {
    const Eigen::Map<const Eigen::ArrayXd> y(targets, scores.rows());
    const auto score = scores.col(0).array();
    // 1 or 0. Products with it choose a formula without a branch that would be mispredicted.
    const Eigen::ArrayXd positive = (y > 0).cast<double>();
    const Eigen::ArrayXd log_y = Mapped(kernels::Log, y + (1 - positive));
    const Eigen::ArrayXd u = positive * (score - log_y);
    const Eigen::ArrayXd y_to_a =
        b_ == 0 ? Eigen::ArrayXd(y) : positive * Mapped(kernels::Exp, a_ * log_y);
    const Eigen::ArrayXd decay = Growth(b_, u);
    Terms terms{.losses = y_to_a * (Growth(a_, u) - decay),
                .expected = Mapped(kernels::Exp, (a_ * score).min(kLargestExponent)),
                .observed = y_to_a * (1 + b_ * decay)};
    if (a_ > 0) terms.losses += (1 - positive) * terms.expected * (1 / a_);
    const auto exponents = (a_ * score).max(a_ * u).max(b_ * u);
    if (exponents.maxCoeff() > kLargestExponent) {
      terms.losses = (exponents > kLargestExponent).select(HUGE_VAL, terms.losses);
    }
    return terms;
  }

  double a_;
  double b_;
};

}  // namespace

LossPtr TweedieLoss(double power) { return std::make_shared<Tweedie>(power); }

}  // namespace linserve
