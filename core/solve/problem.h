#pragma once

#include "core/linalg/design_matrix.h"
#include "core/loss/family.h"
#include "core/solve/objective.h"
#include "core/solve/ordered.h"
#include "core/solve/solver_spec.h"

namespace linserve {

// Everything that defines a fit but the strength of its penalty.
struct Problem {
  DesignMatrix x;
  Family family;
  // As the loss takes them. The weights are above zero, with a sum of 1. Each column of the targets
  // is a fit of its own, on the same X. A regression has offsets only with the log link.
  Responses responses;
  Index softmax_classes = 0;
  // What multiplies each coefficient inside the penalty. Zero for the intercept.
  Vector penalty_scales;
  // The shares of lambda that the L1 and L2 terms get.
  double l1_share = 0;
  double l2_share = 1;
  SolverSpec solver;                // with its tolerance set
  std::vector<Ordering> orderings;  // only with one output, a smooth loss and no L1 term

  bool softmax() const { return family.softmax(); }
  Index fits() const { return responses.targets.cols(); }
  Index outputs_per_fit() const { return softmax() ? softmax_classes : 1; }
  Index outputs() const { return fits() * outputs_per_fit(); }

  Penalty PenaltyAt(double lambda) const {
    return {.l1 = lambda * l1_share * penalty_scales,
            .l2 = (lambda * l2_share * penalty_scales).cwiseProduct(penalty_scales)};
  }
};

}  // namespace linserve
