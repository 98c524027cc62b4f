#pragma once

#include <memory>

#include "core/linalg/design_matrix.h"
#include "core/linalg/factorization.h"
#include "core/linalg/matrix.h"

namespace linserve {

// The passes that least squares is made of, for a design X, targets Y and row weights D.
class SquareSums {
 public:
  struct Residuals {
    Coefficients pull;  // X'D(Y - XW)
    Vector squares;     // the diagonal of (Y - XW)'D(Y - XW)
    Matrix scores;      // XW, for the rows in memory
  };

  virtual ~SquareSums() = default;

  // [X Y]'D[X Y].
  virtual Matrix CrossProducts() const = 0;
  virtual Residuals ResidualsAt(const Coefficients& coefficients) const = 0;
  virtual Factorization Factor(const Vector& ridge) const = 0;
  // Whether Factor takes no longer than the rest, as far as a user could tell.
  virtual bool FactorIsCheap() const = 0;
};

// For rows in memory. It refers to its arguments, and `targets` may have no columns.
std::unique_ptr<SquareSums> SquaresOfRows(const DesignMatrix& x, const Vector& weights,
                                          const Matrix& targets);

}  // namespace linserve
