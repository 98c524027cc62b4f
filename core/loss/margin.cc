// Losses that are simple functions of the margin z = y * score.

#include "core/loss/margin.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace linserve {
namespace {

struct Derivatives {
  double value;
  double first;
  double second;
};

template <typename Formula>
class MarginLoss final : public Loss {
 public:
  explicit MarginLoss(Formula formula, double straight_curvature = 0)
      : formula_(std::move(formula)), straight_curvature_(straight_curvature) {}

  double straight_curvature() const override { return straight_curvature_; }

  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const Derivatives at = formula_(targets[i] * scores(i, 0));
      sum += weights[i] * at.value;
      scores(i, 0) = weights[i] * targets[i] * at.first;
      curvature(i, 0) = weights[i] * at.second;
    }
    return sum;
  }

 private:
  Formula formula_;
  double straight_curvature_;
};

}  // namespace

const Loss& HingeLoss() {
  static const MarginLoss loss([](double z) {
    return z < 1 ? Derivatives{1 - z, -1, 0} : Derivatives{};
  });
  return loss;
}

const Loss& SquaredHingeLoss() {
  static const MarginLoss loss([](double z) {
    return z < 1 ? Derivatives{(1 - z) * (1 - z), 2 * (z - 1), 2} : Derivatives{};
  });
  return loss;
}

const Loss& ExponentialLoss() {
  static const MarginLoss loss([](double z) {
    const double value = std::exp(-z);
    return Derivatives{value, -value, value};
  });
  return loss;
}

const Loss& PerceptronLoss() {
  static const MarginLoss loss([](double z) {
    return z <= 0 ? Derivatives{-z, -1, 0} : Derivatives{};
  });
  return loss;
}

std::unique_ptr<Loss> SmoothedHingeLoss(double width) {
  // A trace of curvature on the straight parts keeps Newton's step finite in a direction that no
  // row on the rounded part constrains.
  static constexpr double kTrace = 1e-7;
  const auto formula = [width](double z) {
    const double t = 1 - z;
    const double slope = std::clamp(t / width, 0.0, 1.0);
    return Derivatives{slope * (t - slope * width / 2), -slope,
                       t > 0 && t <= width ? 1 / width : kTrace};
  };
  return std::make_unique<MarginLoss<decltype(formula)>>(formula, kTrace);
}

}  // namespace linserve
