#include "core/loss/loss.h"

#include <array>

namespace linserve {

const LossTraits& TraitsOf(LossKind kind) {
  // In the order of LossKind.
  static constexpr std::array<LossTraits, 6> kLosses = {{
      {"squared", SquaredLoss, 0},
      {"logistic", LogisticLoss, 1},
      {"hinge", HingeLoss, 0},
      {"squared-hinge", SquaredHingeLoss, 0},
      {"exponential", ExponentialLoss, 2},
      {"perceptron", PerceptronLoss, 0},
  }};
  return kLosses.at(static_cast<size_t>(kind) - 1);
}

}  // namespace linserve
