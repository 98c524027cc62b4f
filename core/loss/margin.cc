#include <cmath>
#include <memory>

#include "core/loss/loss.h"

namespace linserve {
namespace {

struct Derivatives {
  double value = 0;
  double first = 0;
  double second = 0;
};

// A loss that is a simple function of the margin z = y * score.
template <Derivatives (*kFormula)(double z)>
class MarginLoss final : public Loss {
 public:
  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const Derivatives at = kFormula(targets[i] * scores(i, 0));
      sum += weights[i] * at.value;
      scores(i, 0) = weights[i] * targets[i] * at.first;
      curvature(i, 0) = weights[i] * at.second;
    }
    return sum;
  }
};

Derivatives SquaredHinge(double z) {
  if (z >= 1) return {};
  return {.value = (1 - z) * (1 - z), .first = 2 * (z - 1), .second = 2};
}

Derivatives Exponential(double z) {
  const double value = std::exp(-z);
  return {.value = value, .first = -value, .second = value};
}

Derivatives Perceptron(double z) {
  if (z > 0) return {};
  return {.value = -z, .first = -1};
}

}  // namespace

LossPtr SquaredHingeLoss() { return std::make_shared<MarginLoss<SquaredHinge>>(); }
LossPtr ExponentialLoss() { return std::make_shared<MarginLoss<Exponential>>(); }
LossPtr PerceptronLoss() { return std::make_shared<MarginLoss<Perceptron>>(); }

}  // namespace linserve
