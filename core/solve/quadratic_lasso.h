#pragma once

#include <vector>

#include "core/solve/coordinate_hessian.h"

namespace linserve {

// An objective with its loss replaced by a quadratic, over a working set. Coordinate descent finds
// which coefficients are zero. Conjugate gradients then settle the others, which coordinate descent
// does slowly where columns are correlated. It refers to its arguments.
class QuadraticLasso {
 public:
  QuadraticLasso(const Objective& objective, const Point& point,
                 const std::vector<Coordinate>& working_set, CoordinateHessian& hessian);

  struct Progress {
    double decrease = 0;
    bool changed_signs = false;
  };

  // Minimises over each coefficient in turn. One that would keep its sign and gain less than
  // `least_gain` stays, since a move costs far more than a look.
  Progress Sweep(double least_gain);
  // Minimises over the coefficients that are not zero, until some become zero or less than
  // `least_gain` is left.
  Progress Polish(double least_gain);

  void WriteStep(Coefficients& direction) const;
  // The quadratic's gradient after that step, on the working set.
  void WriteGradient(Coefficients& gradient) const;

 private:
  struct Term {
    Coordinate at;
    double start;
    double value;
    double gradient;  // at the start
    double l1;
    double l2;
    double diagonal;
  };

  // A change to the support's coefficients, with its state and the Hessian times it.
  struct Move {
    Vector step;
    Matrix state;
    Vector product;
  };

  double Slope(const Term& term) const;
  Move MoveOf(const std::vector<Term*>& support, Vector step) const;
  void Take(const std::vector<Term*>& support, const Move& move, double length);
  // Takes the whole of `step` but for stopping each coefficient at zero, if that gains more than
  // `to_beat`. Returns the gain, or 0.
  double TakeClipped(const std::vector<Term*>& support, Vector step, const Vector& residual,
                     double to_beat);

  const Objective& objective_;
  CoordinateHessian& hessian_;
  Matrix state_;
  std::vector<Term> terms_;
};

}  // namespace linserve
