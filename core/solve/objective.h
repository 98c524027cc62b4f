#pragma once

#include <optional>

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"
#include "core/loss/loss.h"
#include "core/solve/minimand.h"

namespace linserve {

// sum_i row_weights[i] * loss(x_i W + offsets[i], targets[i]) + penalty(W), for rows at hand.
// The row weights sum to 1, or to less if these rows are a part of all. It refers to its arguments,
// and no call depends on an earlier one.
class Objective final : public Minimand {
 public:
  Objective(const DesignMatrix& design, const Loss& row_loss, const Vector& row_targets,
            const Vector& weights, const Penalty& weight_penalty,
            const Vector* row_offsets = nullptr)
      : Minimand(weight_penalty, design.watch(), row_loss.coupled()),
        x(design),
        loss(row_loss),
        targets(row_targets),
        row_weights(weights),
        offsets(row_offsets) {}

  Point At(Weights weights) const override;
  Weights HessianProduct(const Point& point, const Weights& direction) const override;
  DiagonalSums HessianDiagonal(const Point& point) const override;
  std::vector<Matrix> HessianBlocks(const Point& point) const override;
  Matrix JointHessian(const Point& point) const override;
  Matrix ExactInverseFactor(const Point& point, Index output) const override;
  kernels::Pair ScoreChanges(const Point& point, const Weights& direction) const override;

  // The diagonal of each row's Hessian in its scores, rows x outputs.
  Matrix DiagonalCurvature(const Point& point) const;

  const DesignMatrix& x;
  const Loss& loss;
  const Vector& targets;
  const Vector& row_weights;
  const Vector* offsets;

 private:
  // The rows that have curvature, where those are few enough to be worth picking out. A hinge is
  // straight at most rows.
  struct BentRows {
    std::optional<DesignMatrix> x;
    Matrix curvature;
  };

  BentRows BentRowsAt(const Point& point) const;
};

}  // namespace linserve
