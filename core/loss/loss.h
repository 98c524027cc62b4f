#pragma once

#include <cmath>
#include <memory>

#include "core/linalg/matrix.h"

namespace linserve {

// A loss on raw scores. It is immutable and knows nothing of the features.
class Loss {
 public:
  virtual ~Loss() = default;

  // Returns the sum over rows of weight * loss, replaces each score with the derivative of that
  // sum, and fills `curvature`. A row's Hessian is diag(c), for c its row of `curvature`.
  virtual double Evaluate(const double* targets, const double* weights, Block scores,
                          Block curvature) const = 0;

  // Each row's own loss. The default calls Evaluate for one row at a time.
  virtual Vector RowLosses(const double* targets, const ConstBlock& scores) const;

  // Whether a row's Hessian is instead diag(c) - cc' / weight, as for softmax.
  virtual bool coupled() const { return false; }

  // The curvature, for a weight of 1, that the loss reports where it is really a straight line.
  virtual double straight_curvature() const { return 0; }
};

using LossPtr = std::shared_ptr<const Loss>;

// (score - y)^2 / 2. With y = +1 or -1 it is also the least-squares classifier's (1 - z)^2 / 2.
LossPtr SquaredLoss();

// These take one score a row and y = +1 or -1.
LossPtr LogisticLoss();
LossPtr SquaredHingeLoss();
LossPtr ExponentialLoss();
LossPtr PerceptronLoss();

// Cross-entropy. It takes one score a class, and the position of the true class.
LossPtr SoftmaxLoss();

// Half the Tweedie deviance of the mean e^score, for a power from 1 (Poisson) to 2 (gamma).
LossPtr TweedieLoss(double power);
// The same for counts of the variance mean + mean^2 / theta.
LossPtr NegativeBinomialLoss(double theta);

// Half the binomial deviance of a proportion, whose mean is Sigmoid(score).
LossPtr BinomialLoss();

// `inner` of the targets (y - origin) / unit, which are kept from 0 to `most`.
LossPtr OfRescaledTargets(LossPtr inner, double origin, double unit, double most);

inline double Sigmoid(double score) { return 1 / (1 + std::exp(-score)); }

}  // namespace linserve
