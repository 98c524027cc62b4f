#pragma once

#include "core/linalg/matrix.h"
#include "core/loss/loss_kind.h"

namespace linserve {

// A loss on raw scores. It is stateless and knows nothing of the features.
class Loss {
 public:
  virtual ~Loss() = default;

  // Returns the sum over rows of weight * loss, replaces each score with the derivative of that
  // sum, and fills `curvature`. A row's Hessian is diag(c), for c its row of `curvature`.
  virtual double Evaluate(const double* targets, const double* weights, Block scores,
                          Block curvature) const = 0;

  // Whether a row's Hessian is instead diag(c) - cc' / weight, as for softmax.
  virtual bool coupled() const { return false; }
  // The curvature, for a weight of 1, that the loss reports where it is really a straight line.
  virtual double straight_curvature() const { return 0; }
};

// (score - y)^2 / 2. With y = +1 or -1 it is also the least-squares classifier's (1 - z)^2 / 2.
const Loss& SquaredLoss();
// These take one score a row and y = +1 or -1.
const Loss& LogisticLoss();
const Loss& HingeLoss();
const Loss& SquaredHingeLoss();
const Loss& ExponentialLoss();
const Loss& PerceptronLoss();
// Cross-entropy. It takes one score a class, and the position of the true class.
const Loss& SoftmaxLoss();

// What the rest of the core knows of a loss with one score.
struct LossTraits {
  const char* name;
  const Loss& (*loss)();
  // P(positive) = sigmoid(probability_slope * score). Zero where the loss implies no probability.
  double probability_slope;
};

const LossTraits& TraitsOf(LossKind kind);

}  // namespace linserve
