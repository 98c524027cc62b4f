#include "core/solve/leave_one_out.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/cholesky.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/parallel.h"
#include "core/solve/row_space.h"

namespace linserve {
namespace {

// T and m such that (G + lambda Q)^-1 = T diag(1 / (1 + (lambda - reference) m)) T'. Whitening by
// G + reference Q first makes this independent of the columns' units, and lets Q be singular.
Spectrum Diagonalize(const Problem& problem, const Matrix& gram, double reference) {
  const Index width = problem.x.width();
  const Watch& watch = problem.x.watch();
  Matrix matrix = gram.topLeftCorner(width, width);
  matrix.diagonal() += problem.PenaltyAt(reference).l2;
  const Matrix whitening = Cholesky(std::move(matrix), {}, watch).InverseFactor();
  const Matrix root = problem.penalty_scales.asDiagonal() * whitening;
  Spectrum spectrum = SymmetricSpectrum(Product(root.transpose(), root, watch), watch);
  return {spectrum.values.cwiseMax(0).cwiseMin(1 / reference),
          Product(whitening, spectrum.vectors, watch)};
}

}  // namespace

// Leaving row i out turns its residual r into r / (1 - h), with h its leverage.
std::vector<RidgeErrors> LeaveOneOutErrors(const Problem& problem, const Matrix& gram,
                                           const std::vector<double>& lambdas,
                                           const Vector& copies) {
  const Index width = problem.x.width();
  const Index targets = problem.responses.targets.cols();
  const Index count = static_cast<Index>(lambdas.size());
  const auto [least, greatest] = std::ranges::minmax(lambdas);
  double reference = std::sqrt(least) * std::sqrt(greatest);
  // With more columns than rows only the penalty makes the matrix definite. Too faint a one would
  // be lost in rounding, and the intercept with it.
  if (const double unit = problem.PenaltyAt(1).l2.maxCoeff();
      width >= problem.responses.weights.size() && unit > 0) {
    reference = std::max(reference, 1e-4 / unit);
  }
  const Spectrum spectrum = Diagonalize(problem, gram, reference);
  const Matrix projected = spectrum.vectors.transpose() * gram.topRightCorner(width, targets);
  Matrix damping(width, count);
  for (Index l = 0; l < count; ++l) {
    const auto m = spectrum.values.array();
    damping.col(l) = ((1 - reference * m).max(0) + lambdas[l] * m).inverse();
  }

  const auto sum_errors = [&](Index first, Block z) {
    const Index rows = z.rows();
    const auto weights = problem.responses.weights.segment(first, rows);
    Eigen::ArrayXXd squares = Eigen::ArrayXXd::Zero(rows, count);
    for (Index k = 0; k < targets; ++k) {
      const Matrix fitted = Product(z, projected.col(k).asDiagonal() * damping);
      squares += (fitted.colwise() - problem.responses.targets.col(k).segment(first, rows))
                     .array()
                     .square();
    }
    squares /= static_cast<double>(targets);
    z = z.cwiseAbs2();
    Vector leaving = weights;
    if (copies.size() > 0) leaving.array() *= copies.segment(first, rows).array();
    const Vector judged = (leaving.array() > 0).select(weights, 0);
    const Eigen::ArrayXXd leverage = leaving.asDiagonal() * Product(z, damping);
    // A row that the fit passes through has a residual of pure rounding, which must not look good.
    const Eigen::ArrayXXd left_out =
        (leverage < 1 - 1e-9).select(squares / (1 - leverage).square(), HUGE_VAL);
    Matrix sums(count, 4);
    sums << squares.matrix().transpose() * weights, squares.square().matrix().transpose() * weights,
        left_out.matrix().transpose() * judged, left_out.square().matrix().transpose() * judged;
    return sums;
  };
  Matrix sums = problem.x.Summarize(spectrum.vectors, count, 4, sum_errors);
  if (copies.size() > 0)
    sums.rightCols(2) /= (copies.array() > 0).select(problem.responses.weights, 0).sum();

  const double inverse_rows =
      problem.responses.weights.squaredNorm();  // 1 / the effective number of rows
  const auto error = [&](Index l, Index column) {
    const double mean = sums(l, column);
    return MeanError{mean,
                     std::sqrt(std::max(0.0, sums(l, column + 1) - mean * mean) * inverse_rows)};
  };
  std::vector<RidgeErrors> errors;
  errors.reserve(count);
  for (Index l = 0; l < count; ++l) errors.push_back({error(l, 0), error(l, 2)});
  return errors;
}

Matrix LeftOutScores(const Problem& problem, const Matrix& gram, double lambda,
                     const Matrix& scores, const Vector& copies) {
  Matrix matrix = gram.topLeftCorner(problem.x.width(), problem.x.width());
  matrix.diagonal() += problem.PenaltyAt(lambda).l2;
  Vector leverage = problem.responses.weights;
  if (copies.size() > 0) leverage.array() *= copies.array();
  const auto lever = [&](Index first, const Block& z) {
    leverage.segment(first, z.rows()).array() *= z.rowwise().squaredNorm().array();
    return 0.0;
  };
  problem.x.Pass(Cholesky(std::move(matrix), {}, problem.x.watch()).InverseFactor(), lever,
                 nullptr);
  const Matrix& targets = problem.responses.targets;
  return targets - (1 - leverage.array()).inverse().matrix().asDiagonal() * (targets - scores);
}

// Diagonalising holds six matrices. The pass has a few numbers for each row of a tile and lambda.
double LeaveOneOutBytes(const Problem& problem) {
  constexpr double kLambdas = 100;
  const DesignMatrix& x = problem.x;
  const double width = RowSpace::Suits(problem) ? x.rows() + 1 : x.width();
  const double tile = std::min<Index>(x.rows(), 512) * (3 * width + 5 * kLambdas);
  return sizeof(double) * (6 * width * width + CallsAtOnce(64) * tile + 4.0 * x.rows());
}

}  // namespace linserve
