#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "core/linalg/design_matrix.h"
#include "core/linalg/factorization.h"
#include "core/linalg/matrix.h"
#include "core/solve/square_sums.h"

namespace linserve {

// The direct solver for (Y - XW)'D(Y - XW) + W'diag(ridge)W. It keeps the Gram matrix, so that a
// further ridge costs no pass. It refers to `x`, of which it reads the layout.
class LeastSquares {
 public:
  LeastSquares(const DesignMatrix& x, std::unique_ptr<SquareSums> sums)
      : x_(x), sums_(std::move(sums)) {}

  // To full precision: by Cholesky and refinement where that is safe and saves time, else by exact
  // QR. `inverse_factor` and `origin_factor` are promised only without a ridge.
  Factorization Solve(const Vector& ridge);
  // To a few digits, for comparing candidates. The ridge is not zero.
  Coefficients Estimate(const Vector& ridge);

  // X times the `solution` that Solve last gave. Refinement has it already, to eight digits or
  // more.
  Matrix TakeScores(const Coefficients& solution);

  // [X Y]'D[X Y].
  const Matrix& gram();
  void SetGram(Matrix gram) { gram_ = std::move(gram); }
  bool has_gram() const { return gram_.size() > 0; }
  bool used_qr() const { return used_qr_; }

 private:
  std::optional<Factorization> SolveByCholesky(const Vector& ridge);
  Matrix NormalMatrix(const Vector& ridge);
  Matrix RightSides();

  const DesignMatrix& x_;
  std::unique_ptr<SquareSums> sums_;
  Matrix gram_;
  Matrix scores_;
  bool used_qr_ = false;
};

}  // namespace linserve
