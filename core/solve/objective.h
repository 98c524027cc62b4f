#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/linalg/matrix.h"
#include "core/linalg/watch.h"

namespace linserve {

// sum over features j and outputs k of l1[j] |w_jk| + l2[j] w_jk^2 / 2.
struct Penalty {
  Vector l1;
  Vector l2;

  bool has_l1() const { return (l1.array() > 0).any(); }
  double L1Value(const Coefficients& w) const { return l1.dot(w.cwiseAbs().rowwise().sum()); }
  double L2Value(const Coefficients& w) const { return l2.dot(w.rowwise().squaredNorm()) / 2; }
  // The v that minimises |v - w|^2 / (2 step) + the penalty of v.
  Coefficients Shrink(const Coefficients& w, double step) const;
};

class SparseSoftmaxHessian;

// An objective at some coefficients.
struct Point {
  Coefficients coefficients;
  double value = 0;
  Coefficients gradient;  // of all but the L1 term
  Matrix scores;          // XW, for the rows in memory
  Matrix curvature;       // the loss's, in the same shape
  // Made by the first product that wants it.
  mutable std::shared_ptr<const SparseSoftmaxHessian> sparse_hessian;
};

// The diagonal of each output's X'CX, and X'C, where C holds the rows' curvatures.
struct DiagonalSums {
  Coefficients squares;
  Coefficients firsts;  // empty without an intercept
};

// A mean loss plus a penalty, as descent sees it. Every call is a sum over rows, so the rows may be
// anywhere. Hessians leave the penalty out unless they say otherwise.
class Objective {
 public:
  Objective(const Penalty& coefficient_penalty, const Watch& fit_watch, bool coupled_outputs)
      : penalty(coefficient_penalty), watch(fit_watch), coupled(coupled_outputs) {}
  virtual ~Objective() = default;

  virtual Point At(Coefficients coefficients) const = 0;
  // The same where a descent expects to end, so that the gradient may be left out.
  virtual Point AtEnd(Coefficients coefficients) const { return At(std::move(coefficients)); }
  // The Hessian at `point`, with the L2 term, times `direction`.
  virtual Coefficients HessianProduct(const Point& point, const Coefficients& direction) const = 0;
  virtual DiagonalSums HessianDiagonal(const Point& point) const = 0;
  // Each output's own block.
  virtual std::vector<Matrix> HessianBlocks(const Point& point) const = 0;
  // For softmax: the lower triangle of blocks, class after class.
  virtual Matrix JointHessian(const Point& point) const = 0;
  // F, with FF' the inverse of one block and the L2 term, found in extended precision.
  virtual Matrix ExactInverseFactor(const Point& point, Index output) const = 0;
  // The sums of c u^2 and of c u^4, where a step along `direction` moves a score of curvature c
  // by u.
  virtual kernels::Pair ScoreChanges(const Point& point, const Coefficients& direction) const = 0;

  // Turns a point of the loss alone into one of the whole or, with a `sign` of -1, back.
  void AddPenalty(Point& point, double sign = 1) const {
    point.value += sign * penalty.L2Value(point.coefficients);
    if (penalty.has_l1()) point.value += sign * penalty.L1Value(point.coefficients);
    point.gradient += (sign * penalty.l2).asDiagonal() * point.coefficients;
  }

  const Penalty& penalty;
  const Watch& watch;
  const bool coupled;  // as the loss is
};

}  // namespace linserve
