#pragma once

#include "core/solve/problem.h"

namespace linserve {

// A problem under a ridge, restated with one feature a row. With S the penalty's scales, the
// optimum is W = S^-2 X'A for some A. So where X S^-2 X' = LL', the features L give the same scores
// and the same penalty, and W follows from their coefficients U by A = L'^-1 U.
class RowSpace {
 public:
  // Whether that is quicker, and loses no feature to rounding.
  static bool Suits(const Problem& problem);

  // It refers to `wide`.
  explicit RowSpace(const Problem& wide);

  const Problem& problem() const { return narrow_; }
  // For a loss whose parameter has changed.
  void SetFamily(const Family& family) { narrow_.family = family; }
  // The wide problem's coefficients, from those of this one.
  Coefficients Widen(const Coefficients& narrow) const;

 private:
  const Problem& wide_;
  Problem narrow_;
  Matrix to_row_factors_;  // A from U
};

}  // namespace linserve
