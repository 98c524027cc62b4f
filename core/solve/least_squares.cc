#include "core/solve/least_squares.h"

#include <algorithm>
#include <utility>

#include "core/linalg/cholesky.h"

namespace linserve {
namespace {

// The inverse of a Gram matrix loses about as many digits as the largest variance inflation factor
// has. This keeps eleven in the standard errors.
constexpr double kMostInflation = 1e5;

// Records the dependences that need no search: a column of zeros, and the levels of a category that
// every row has, which sum to the intercept.
void SetKnownDependences(const DesignMatrix& x, const Matrix& gram, Factorization& result) {
  std::vector<Vector> null_vectors;
  for (Index j = 0; j < x.width(); ++j) {
    if (gram(j, j) > 0) continue;
    result.dependent.push_back(j);
    null_vectors.emplace_back(Vector::Unit(x.width(), j));
  }
  for (const auto& block : x.categorical()) {
    const auto has_level = [&](uint32_t row) { return block.codes[row] >= 0; };
    const auto shares = gram.diagonal().segment(block.first, block.width);
    if (!x.intercept() || shares.minCoeff() <= 0 ||
        !std::ranges::all_of(x.block_rows(), has_level)) {
      continue;
    }
    result.dependent.push_back(block.first);
    null_vectors.emplace_back(-Vector::Unit(x.width(), x.features()));
    null_vectors.back().segment(block.first, block.width).setOnes();
  }
  result.null_space.resize(x.width(), static_cast<Index>(null_vectors.size()));
  for (size_t j = 0; j < null_vectors.size(); ++j) result.null_space.col(j) = null_vectors[j];
}

// Whether every column stands clear of the others, and of the rounding of its own inputs.
bool WellConditioned(const DesignMatrix& x, const Matrix& gram, const Matrix& inverse_factor) {
  const Eigen::ArrayXd variances = inverse_factor.rowwise().squaredNorm();
  // A centre of 1e12 deviations leaves an input four digits, too few for its Gram matrix to judge.
  const double total = x.intercept() ? gram(x.features(), x.features()) : 0;
  return (variances * gram.diagonal().head(x.width()).array() < kMostInflation).all() &&
         (variances * x.origin().array().square() * total < 1e24).all();
}

Coefficients SolveEach(const Cholesky& factor, const Matrix& right_sides) {
  Coefficients solution(right_sides.rows(), right_sides.cols());
  for (Index k = 0; k < solution.cols(); ++k) solution.col(k) = factor.Solve(right_sides.col(k));
  return solution;
}

}  // namespace

const Matrix& LeastSquares::gram() {
  if (gram_.size() == 0) gram_ = sums_->CrossProducts();
  return gram_;
}

Matrix LeastSquares::NormalMatrix(const Vector& ridge) {
  Matrix matrix = gram().topLeftCorner(x_.width(), x_.width());
  matrix.diagonal() += ridge;
  return matrix;
}

Matrix LeastSquares::RightSides() {
  return gram().topRightCorner(x_.width(), gram().cols() - x_.width());
}

Factorization LeastSquares::Solve(const Vector& ridge) {
  std::optional<Factorization> result;
  if (!sums_->FactorIsCheap()) result = SolveByCholesky(ridge);
  used_qr_ = !result;
  return result ? *std::move(result) : sums_->Factor(ridge);
}

Matrix LeastSquares::TakeScores(const Coefficients& solution) {
  return used_qr_ ? x_.Multiply(solution) : std::move(scores_);
}

Coefficients LeastSquares::Estimate(const Vector& ridge) {
  const Cholesky factor(NormalMatrix(ridge), {}, x_.watch());
  if (factor.ill_conditioned()) return sums_->Factor(ridge).solution;
  return SolveEach(factor, RightSides());
}

std::optional<Factorization> LeastSquares::SolveByCholesky(const Vector& ridge) {
  const bool penalised = (ridge.array() > 0).any();
  Factorization result{.null_space = Matrix(x_.width(), 0)};
  if (!penalised) SetKnownDependences(x_, gram(), result);
  const Cholesky factor(NormalMatrix(ridge), result.dependent, x_.watch());
  if (factor.ill_conditioned()) return std::nullopt;
  if (!penalised) {
    result.inverse_factor = factor.InverseFactor();
    if (!WellConditioned(x_, gram(), result.inverse_factor)) return std::nullopt;
    result.origin_factor = result.inverse_factor.transpose() * x_.origin();
  }
  if (gram().cols() == x_.width()) return result;

  // Each refinement solves again for the true residuals, and squares the relative error.
  Coefficients& solution = result.solution;
  solution = SolveEach(factor, RightSides());
  constexpr int kMaxRefinements = 3;
  for (int refinement = 0; refinement < kMaxRefinements; ++refinement) {
    SquareSums::Residuals residuals = sums_->ResidualsAt(solution);
    scores_ = std::move(residuals.scores);
    const Coefficients pull = residuals.pull - ridge.asDiagonal() * solution;
    const Coefficients correction = SolveEach(factor, pull);
    result.minimum = (residuals.squares + solution.cwiseAbs2().transpose() * ridge -
                      correction.cwiseProduct(pull).colwise().sum().transpose())
                         .cwiseMax(0);
    solution += correction;
    if ((correction.colwise().norm().array() <= 1e-8 * solution.colwise().norm().array()).all()) {
      result.at_origin = solution.transpose() * x_.origin();
      return result;
    }
  }
  return std::nullopt;
}

}  // namespace linserve
