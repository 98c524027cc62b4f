#pragma once

#include <optional>

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"
#include "core/loss/loss.h"
#include "core/solve/objective.h"

namespace linserve {

// sum_i row_weights[i] * loss(x_i W + offsets[i], targets[i]) + penalty(W), for rows in memory.
// The row weights sum to 1, or to less if these rows are a part of all. It refers to its arguments,
// and no call depends on an earlier one.
class LocalObjective final : public Objective {
 public:
  LocalObjective(const DesignMatrix& design, const Loss& row_loss, const Vector& row_targets,
                 const Vector& weights, const Penalty& coefficient_penalty,
                 const Vector* row_offsets = nullptr)
      : Objective(coefficient_penalty, design.watch(), row_loss.coupled()),
        x(design),
        loss(row_loss),
        targets(row_targets),
        row_weights(weights),
        offsets(row_offsets) {}

  Point At(Coefficients coefficients) const override;
  Coefficients HessianProduct(const Point& point, const Coefficients& direction) const override;
  DiagonalSums HessianDiagonal(const Point& point) const override;
  std::vector<Matrix> HessianBlocks(const Point& point) const override;
  Matrix JointHessian(const Point& point) const override;
  Matrix ExactInverseFactor(const Point& point, Index output) const override;
  kernels::Pair ScoreChanges(const Point& point, const Coefficients& direction) const override;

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
  struct CurvedRows {
    std::optional<DesignMatrix> x;
    Matrix curvature;
  };

  CurvedRows CurvedRowsAt(const Point& point) const;
};

}  // namespace linserve
