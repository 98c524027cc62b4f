#pragma once

#include <memory>
#include <vector>

#include "core/solve/descent.h"
#include "core/solve/least_squares.h"

namespace linserve {

// The way to a problem's rows. What a pass costs depends on where they are, so this also chooses
// among the solvers. A `fit` is a column of the problem's targets, and several may run at once.
class RowAccess {
 public:
  virtual ~RowAccess() = default;

  // Whether a features x features matrix is worth forming and factoring.
  virtual bool UsesHessian(bool penalised) const = 0;
  // Under the row weights.
  virtual std::unique_ptr<SquareSums> Squares(bool with_targets) = 0;
  // The expected Hessian of the loss of a fit with one output, taken apart.
  virtual Factorization FactorInformation(Index fit, const Coefficients& coefficients) = 0;
  // The Hessian of the softmax loss, as Objective gives it.
  virtual Matrix JointHessian(const Coefficients& coefficients) = 0;
  // With no penalty.
  virtual Point LossAt(Index fit, const Coefficients& coefficients) = 0;

  struct Request {
    Index fit;
    const Penalty& penalty;
    Coefficients start;
    double curvature;                  // the loss's typical one, as in ConstantModel
    const std::vector<Index>& pinned;  // columns that depend on others
    Stopping stopping;                 // needs no iteration cap
  };
  // Also looks for separation, unless `unbounded` is null.
  virtual Solution Minimize(const Request& request, std::vector<Index>* unbounded) = 0;
};

}  // namespace linserve
