#pragma once

#include <cmath>
#include <optional>
#include <utility>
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

  // From what whole() gave.
  Covariance(Coefficients whole, Index outputs) : whole_(std::move(whole)), outputs_(outputs) {}

  // F, where the inverse information is FF'.
  const Coefficients& whole() const { return whole_; }
  Index outputs() const { return outputs_; }
  // The rows of F that belong to one output's coefficients. X times them is X whitened.
  Coefficients FactorOf(Index output) const;

  // Turns the inverse information into the sandwich F M F'.
  void SetMiddle(Matrix middle) { middle_ = std::move(middle); }
  void Scale(double factor) { deviation_ *= std::sqrt(factor); }

  // The standard errors. NaN where two-way clusters make a variance negative.
  Vector Deviations(const Watch& watch) const;
  // Some rows and the same columns.
  Matrix Part(const std::vector<Index>& positions, const Watch& watch) const;

 private:
  static Covariance Of(const Matrix& factor, const Matrix& origins);

  // The covariance is deviation^2 F M F', with M the identity where `middle_` is empty.
  Coefficients whole_;
  Index outputs_;
  Matrix middle_;
  double deviation_ = 1;
};

}  // namespace linserve
