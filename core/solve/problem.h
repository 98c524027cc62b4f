#pragma once

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"
#include "core/loss/loss.h"
#include "core/solve/local_objective.h"
#include "core/solve/solver_spec.h"

namespace linserve {

// Everything that defines a fit but the strength of its penalty.
struct Problem {
  DesignMatrix x;
  Vector weights;  // above zero, with a sum of 1
  // One column for each fit that shares X: values, +1 and -1, or for softmax the class's position.
  Matrix targets;
  LossKind loss_kind = LossKind::kSquared;
  Index softmax_classes = 0;
  // What multiplies each weight inside the penalty. Zero for the intercept.
  Vector penalty_scales;
  // The shares of lambda that the L1 and L2 terms get.
  double l1_share = 0;
  double l2_share = 1;
  SolverSpec solver;  // with its tolerance set

  bool softmax() const { return softmax_classes > 0; }
  const Loss& loss() const { return softmax() ? SoftmaxLoss() : TraitsOf(loss_kind).loss(); }
  // The outputs of each of the fits.
  Index outputs_per_fit() const { return softmax() ? softmax_classes : 1; }
  Index outputs() const { return targets.cols() * outputs_per_fit(); }

  Penalty PenaltyAt(double lambda) const {
    return {lambda * l1_share * penalty_scales,
            (lambda * l2_share * penalty_scales).cwiseProduct(penalty_scales)};
  }
};

}  // namespace linserve
