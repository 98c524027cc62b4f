#pragma once

#include <vector>

#include "core/solve/descent.h"
#include "core/solve/local_objective.h"
#include "core/solve/preconditioner.h"

namespace linserve {

// The loss of rows that are no longer at hand, as a quadratic around the coefficients `center`.
struct PastLoss {
  Coefficients center;
  double value = 0;
  Coefficients gradient;
  // One Hessian for all outputs, or one for each. Unless `whole`, it has two columns: the diagonal
  // and the intercept's column. The features then count as uncorrelated.
  std::vector<Matrix> hessians;
  bool whole = false;

  const Matrix& HessianOf(Index output) const { return hessians[output % hessians.size()]; }
};

// The loss of the rows in memory, that of past rows, and the penalty. It refers to its arguments.
class UpdateObjective final : public LocalObjective {
 public:
  // With one fit for each output, `target_column` picks the output of `past_loss` too.
  UpdateObjective(const DesignMatrix& design, const Loss& row_loss, const Responses& row_responses,
                  const Penalty& coefficient_penalty, Index target_column,
                  const PastLoss& past_loss)
      : LocalObjective(design, row_loss, row_responses, coefficient_penalty, target_column),
        past_(past_loss) {}

  Point At(Coefficients coefficients) const override;
  Coefficients HessianProduct(const Point& point, const Coefficients& direction) const override;
  DiagonalSums HessianDiagonal(const Point& point) const override;
  std::vector<Matrix> HessianBlocks(const Point& point) const override;
  Matrix JointHessian(const Point& point) const override;
  // Past rows are known only to the precision of doubles, so this is no more exact than those.
  Matrix ExactInverseFactor(const Point& point, Index output) const override;

  // Of the coefficients that fit equally well, gives those of least |scales * w|. It is for one
  // output with a whole Hessian and no penalty.
  Coefficients LeastNorm(const Point& point, const Vector& scales) const;

 private:
  Coefficients PastProduct(const Coefficients& direction) const;

  const PastLoss& past_;
};

}  // namespace linserve
