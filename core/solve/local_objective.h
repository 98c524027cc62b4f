#pragma once

#include <optional>

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"
#include "core/loss/loss.h"
#include "core/loss/responses.h"
#include "core/solve/objective.h"

namespace linserve {

// sum_i weights[i] * loss(x_i W + offsets[i], targets[i]) + penalty(W), for rows in memory. The
// weights sum to 1, or to less if these rows are a part of all. It refers to its arguments, and no
// call depends on an earlier one.
class LocalObjective : public Objective {
 public:
  // `target_column` picks the fit among those of `row_responses`.
  LocalObjective(const DesignMatrix& design, const Loss& row_loss, const Responses& row_responses,
                 const Penalty& coefficient_penalty, Index target_column = 0)
      : Objective(coefficient_penalty, design.watch(), row_loss.coupled()),
        x(design),
        loss(row_loss),
        responses(row_responses),
        fit(target_column) {}

  Point At(Coefficients coefficients) const override;
  Coefficients HessianProduct(const Point& point, const Coefficients& direction) const override;
  DiagonalSums HessianDiagonal(const Point& point) const override;
  std::vector<Matrix> HessianBlocks(const Point& point) const override;
  Matrix JointHessian(const Point& point) const override;
  Matrix ExactInverseFactor(const Point& point, Index output) const override;
  kernels::Pair ScoreChanges(const Point& point, const Coefficients& direction) const override;

  auto targets() const { return responses.targets.col(fit); }

  // The diagonal of each row's Hessian in its scores, rows x outputs.
  Matrix DiagonalCurvature(const Point& point) const;

  const DesignMatrix& x;
  const Loss& loss;
  const Responses& responses;
  const Index fit;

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
