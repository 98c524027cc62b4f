#include "core/solve/square_sums.h"

#include "core/linalg/gram.h"

namespace linserve {
namespace {

class RowSquares final : public SquareSums {
 public:
  RowSquares(const DesignMatrix& x, const Vector& weights, const Matrix& targets)
      : x_(x), weights_(weights), targets_(targets) {}

  Matrix CrossProducts() const override { return Gram(x_, weights_, targets_); }

  Residuals ResidualsAt(const Coefficients& coefficients) const override {
    Residuals result{.scores = Matrix(x_.rows(), targets_.cols())};
    const auto weigh_residuals = [&](Index first, Block scores) {
      result.scores.middleRows(first, scores.rows()) = scores;
      scores = weights_.segment(first, scores.rows()).asDiagonal() *
               (targets_.middleRows(first, scores.rows()) - scores);
      return 0.0;
    };
    x_.Pass(coefficients, weigh_residuals, &result.pull);
    if (x_.watch().Cancelled()) result.scores.setZero();  // the pass left some rows unset
    result.squares = (targets_ - result.scores).cwiseAbs2().transpose().lazyProduct(weights_);
    return result;
  }

  Factorization Factor(const Vector& ridge) const override {
    return FactorExactly(x_, weights_, ridge, targets_);
  }

  bool FactorIsCheap() const override {
    return ExactFactorCost(x_) <= 4e8;  // multiplications: about 10 ms
  }

 private:
  const DesignMatrix& x_;
  const Vector& weights_;
  const Matrix& targets_;
};

}  // namespace

std::unique_ptr<SquareSums> SquaresOfRows(const DesignMatrix& x, const Vector& weights,
                                          const Matrix& targets) {
  return std::make_unique<RowSquares>(x, weights, targets);
}

}  // namespace linserve
