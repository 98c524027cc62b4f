#pragma once

#include "core/linalg/design_matrix.h"
#include "core/linalg/matrix.h"
#include "core/loss/loss.h"

namespace linserve {

// sum over features j and outputs k of l1[j] |w_jk| + l2[j] w_jk^2 / 2.
struct Penalty {
  Vector l1;
  Vector l2;

  bool has_l1() const { return (l1.array() > 0).any(); }
  double L1Value(const Weights& w) const { return l1.dot(w.cwiseAbs().rowwise().sum()); }
  double L2Value(const Weights& w) const { return l2.dot(w.rowwise().squaredNorm()) / 2; }
  // The v that minimises |v - w|^2 / (2 step) + the penalty of v.
  Weights Shrink(const Weights& w, double step) const;
};

// An objective at some weights.
struct Point {
  Weights weights;
  double value = 0;
  Weights gradient;  // of all but the L1 term
  Matrix scores;     // XW
  Matrix curvature;  // the loss's, rows x outputs
};

// sum_i row_weights[i] * loss(x_i W + offsets[i], targets[i]) + penalty(W).
// The row weights sum to 1. It refers to its parts, and no call depends on an earlier one.
struct Objective {
  const DesignMatrix& x;
  const Loss& loss;
  const Vector& targets;
  const Vector& row_weights;
  const Penalty& penalty;
  const Vector* offsets = nullptr;

  // One pass.
  Point At(Weights weights) const;
  // The Hessian at `point`, with the L2 term, times `direction`. One pass.
  Weights HessianProduct(const Point& point, const Weights& direction) const;
  // The diagonal of each row's Hessian in its scores, rows x outputs.
  Matrix DiagonalCurvature(const Point& point) const;
};

}  // namespace linserve
