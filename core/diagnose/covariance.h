#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "core/design/design.h"

namespace linserve {

// The covariance of a fit's estimates, in the solver's units. Its rows and columns are the
// coefficients of each output in turn, each followed by that output's score at the origin.
class Covariance {
 public:
  // The inverse of the expected Hessian of the mean loss, for one fit. `basis` holds the
  // dependences among the columns. Softmax's first class is held at zero and has no rows here. None
  // where doubles cannot invert it.
  static std::optional<Covariance> InverseInformation(const Design& design, const Fit& fit,
                                                      const Factorization& basis, Index which,
                                                      bool robust);

  // For classical errors.
  void Scale(double factor) { deviation_ *= std::sqrt(factor); }

  // Turns the inverse information A^-1 into the sandwich A^-1 (sum of s s') A^-1, where s is the
  // gradient of a row or of a cluster. Needs the rows in memory.
  void MakeRobust(const Job& job, const Design& design, const Fit& fit, Index which);

  // The standard errors.
  Vector Deviations(const Watch& watch) const;
  // Some rows and the same columns.
  Matrix Part(const std::vector<Index>& positions, const Watch& watch) const;

 private:
  Covariance(Matrix factor, const Matrix& origins);
  Vector Leverages(const Design& design, const Point& point) const;

  // The covariance is deviation^2 F M F', with M the identity where `middle_` is empty.
  Matrix factor_;  // F without the rows of the origin
  Matrix whole_;   // F
  Matrix middle_;
  double deviation_ = 1;
};

}  // namespace linserve
