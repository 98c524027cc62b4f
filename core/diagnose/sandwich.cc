#include "core/diagnose/sandwich.h"

#include <algorithm>
#include <random>
#include <utility>

#include "core/design/row_errors.h"
#include "core/linalg/gram.h"
#include "core/model/error_plan.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

// Rows below this leverage leave any estimate over a hundred degrees of freedom, and a rough
// leverage changes their gradient by less than 0.2%.
constexpr double kNotableLeverage = 0.005;

// Summing the rows' own squares is twice as fast as whitening them first, but it loses as many
// digits as the variances span. Eight are allowed.
bool SumsRawRows(const Spec& spec, const Covariance& inverse) {
  if (inverse.outputs() > 1 || !spec.absorb_columns.empty() || !PlanErrors(spec).clusters.empty())
    return false;
  const Eigen::ArrayXd variances =
      inverse.whole().topRows(inverse.whole().rows() - 1).rowwise().squaredNorm();
  return variances.maxCoeff() < 1e8 * (variances > 0).select(variances, HUGE_VAL).minCoeff();
}

// |F'x|^2 for each row.
Vector SquaredLengths(const DesignMatrix& x, const Coefficients& factor) {
  Vector lengths = Vector::Zero(x.rows());
  const auto measure = [&](Index first, const Block& whitened) {
    auto own = lengths.segment(first, whitened.rows());
    for (const auto& column : whitened.colwise()) own += column.cwiseAbs2();
    return 0.0;
  };
  x.Pass(factor, measure, nullptr);
  return lengths;
}

// Each row's leverage c |F'x|^2, and the rows whose leverage is notable and exact.
struct Leverages {
  Eigen::ArrayXd values;
  std::vector<uint32_t> rows;
};

// Exact leverages cost twice what the information did. So where there are many rows for each
// column, a few random directions first tell which rows need one (Johnson and Lindenstrauss). They
// miss a leverage of 0.1 once in 10,000 times, and a larger one far more seldom.
Leverages FindLeverages(const DesignMatrix& x, const Coefficients& factor,
                        const Vector& curvature) {
  constexpr Index kDirections = 8;
  constexpr double kCheapProducts = 2e7;  // multiplications: about a millisecond
  const bool screened = factor.cols() > kDirections &&
                        x.ProductCost() * factor.cols() > kCheapProducts &&
                        x.rows() * kNotableLeverage > factor.cols();
  Coefficients directions = factor;
  if (screened) {
    std::mt19937_64 random(0);
    const Matrix signs = Matrix::NullaryExpr(factor.cols(), kDirections,
                                             [&] { return random() % 2 == 0 ? 1.0 : -1.0; });
    directions = Product(Matrix(factor), signs) / std::sqrt(kDirections);
  }
  Leverages found{.values = SquaredLengths(x, directions).cwiseProduct(curvature)};
  const bool all = x.ProductCost() * factor.cols() <= kCheapProducts / 10 ||
                   x.rows() * kNotableLeverage <= factor.cols();
  for (Index row = 0; row < x.rows(); ++row) {
    if (all || found.values[row] > kNotableLeverage) found.rows.push_back(row);
  }
  if (screened && !found.rows.empty()) {
    found.values(found.rows) =
        SquaredLengths(x.SampleAt(found.rows), factor).cwiseProduct(curvature(found.rows));
  }
  return found;
}

// A row's q is c a^2, where a is what A^-1 x holds for the estimate. `terms` has what multiplies
// a^2 in each column of the influence, and for kSquares what multiplies a^4.
Matrix SumInfluence(const DesignMatrix& x, const Covariance& inverse, const Matrix& terms) {
  const Coefficients effects =
      Product(Matrix(inverse.FactorOf(0)), inverse.whole().transpose(), x.watch());
  return x.Summarize(effects, effects.cols(), terms.cols(), [&](Index first, Block a) {
    const auto own = terms.middleRows(first, a.rows());
    a = a.cwiseAbs2();
    Matrix sums = Matrix::Zero(a.cols(), terms.cols());
    kernels::MultiplyAdd(a.cols(), own.cols(), a.rows(), View(a).Transposed(), View(own),
                         View(sums));
    sums.col(SandwichSums::kSquares) =
        a.cwiseAbs2().transpose().lazyProduct(own.col(SandwichSums::kSquares));
    return sums;
  });
}

// Measures the rows' influence, and undoes the fit's pull on their gradients as the kind of
// sandwich asks.
void AllowForLeverage(const Job& job, const FittedRows& rows, const Covariance& inverse,
                      RowSlopes& slopes, Matrix& influence) {
  const Spec& spec = job.spec();
  const std::span<const uint32_t> own(rows.x.block_rows());
  const bool frequencies = !spec.weight_column.empty() && WeightsAreCounts(spec);
  Leverages leverages = FindLeverages(rows.x, inverse.FactorOf(0), slopes.curvature);
  const std::vector<uint32_t>& notable = leverages.rows;
  // A row of frequency w is w rows, each with a w-th of its leverage.
  Eigen::ArrayXd copies;
  if (frequencies) {
    copies = job.data.responses.weights(own).cwiseMax(1);
    leverages.values /= copies;
  }
  Eigen::ArrayXd& room = leverages.values = 1 - leverages.values;
  const Sandwich kind = PlanErrors(spec).sandwich;
  if (kind == Sandwich::kHc2)
    slopes.gradients.col(0).array() *= room.max(kLeastResidualShare).rsqrt();
  if (kind == Sandwich::kHc3) slopes.gradients.col(0).array() /= room.max(kLeastResidualShare);

  // A gradient's variance is its curvature, times any part of its weight that is not information.
  Vector variances = slopes.curvature;
  if (!spec.weight_column.empty() || spec.has_class_weights()) {
    variances.array() *= rows.responses.weights.array();
    if (MeaningOfWeights(spec) != WeightMeaning::kSampling)
      variances.array() /= job.data.responses.weights(own).array();
  }
  influence.bottomLeftCorner(1, 2) << slopes.curvature.sum(), variances.sum();
  if (notable.empty()) return;
  const Eigen::ArrayXd seen = (room(notable) > kLeastResidualShare).cast<double>();
  Matrix terms(notable.size(), SandwichSums::kColumns);
  terms << slopes.curvature(notable), variances(notable),
      seen * variances(notable).array().square() / room(notable).max(kLeastResidualShare),
      (1 - seen) * slopes.curvature(notable).array();
  if (frequencies) terms.col(SandwichSums::kSquares).array() /= copies(notable);
  influence.topRows(influence.rows() - 1) = SumInfluence(rows.x.SampleAt(notable), inverse, terms);
}

}  // namespace

RowSlopes SlopesOf(const Family& family, const FittedRows& rows, Index outputs) {
  Matrix gradients = rows.scores;
  Matrix curvature(gradients.rows(), gradients.cols());
  rows.responses.AddOffsets(0, gradients);
  const auto evaluate = [&](Index first, Index count) {
    family.loss().Evaluate(&rows.responses.targets(first, rows.which),
                           &rows.responses.weights[first], gradients.middleRows(first, count),
                           curvature.middleRows(first, count));
    return Matrix();
  };
  SumOverRuns(gradients.rows(), gradients.cols(), Matrix(), evaluate);
  family.ExpectCurvature(rows.responses, rows.scores, curvature);
  if (outputs < gradients.cols()) gradients = gradients.rightCols(outputs).eval();
  return {.gradients = std::move(gradients), .curvature = curvature.col(0)};
}

std::vector<Coefficients> WhitenersOf(const Covariance& inverse) {
  std::vector<Coefficients> whiteners(inverse.outputs());
  for (Index k = 0; k < inverse.outputs(); ++k) whiteners[k] = inverse.FactorOf(k);
  return whiteners;
}

Matrix WhitenedRows(const DesignMatrix& x, Index first, Index count, const ConstBlock& factors,
                    const std::vector<Coefficients>& whiteners) {
  const DesignMatrix run = x.Sample(x.block_rows().Slice(first, count));
  Matrix sum = Matrix::Zero(count, whiteners[0].cols());
  for (Index k = 0; k < factors.cols(); ++k) {
    const auto add = [&](Index at, const Block& whitened) {
      sum.middleRows(at, whitened.rows()) +=
          factors.col(k).segment(first + at, whitened.rows()).asDiagonal() * whitened;
      return 0.0;
    };
    run.Pass(whiteners[k], add, nullptr);
  }
  return sum;
}

Matrix CrossProduct(const ConstBlock& a) {
  Matrix product = Matrix::Zero(a.cols(), a.cols());
  kernels::MultiplyAdd(a.cols(), a.cols(), a.rows(), View(a).Transposed(), View(a), View(product));
  return product;
}

SandwichSums SumSandwich(const Job& job, const FittedRows& rows, const Covariance& inverse) {
  const Spec& spec = job.spec();
  const DesignMatrix& x = rows.x;
  RowSlopes slopes = SlopesOf(job.family(), rows, inverse.outputs());
  // A row of frequency w is w rows, each with a w-th of its gradient.
  if (!spec.weight_column.empty() && WeightsAreCounts(spec)) {
    slopes.gradients.array().colwise() *=
        job.data.responses.weights(std::span(x.block_rows())).array().rsqrt();
  }
  SandwichSums sums;
  if (spec.absorb_columns.empty()) {
    sums.influence.setZero(inverse.whole().rows() + 1, SandwichSums::kColumns);
    if (!job.family().softmax()) AllowForLeverage(job, rows, inverse, slopes, sums.influence);
  }
  if (SumsRawRows(spec, inverse)) {
    sums.middle = Gram(x, slopes.gradients.col(0).cwiseAbs2());
    return sums;
  }
  const std::vector<Coefficients> whiteners = WhitenersOf(inverse);
  const Index step = RowsToWhiten(inverse);
  sums.middle.setZero(inverse.whole().cols(), inverse.whole().cols());
  for (Index first = 0; first < x.rows() && !x.watch().Cancelled(); first += step) {
    sums.middle += CrossProduct(
        WhitenedRows(x, first, std::min(step, x.rows() - first), slopes.gradients, whiteners));
  }
  return sums;
}

Matrix SandwichSums::Whitened(const Spec& spec, const Covariance& inverse,
                              const Watch& watch) const {
  const Index rank = inverse.whole().cols();
  if (!SumsRawRows(spec, inverse)) return middle.topLeftCorner(rank, rank);
  const Matrix factor = inverse.FactorOf(0);
  return Product(Matrix(factor.transpose()), Product(middle, factor, watch), watch);
}

// With each unit's squared residual as a chi-squared variable, the estimated variance has
// (sum of q)^2 / sum of (q^2 / (1 - leverage)) degrees of freedom or more. For the mean of a
// level's m rows that is exactly m - 1.
Vector SandwichSums::DegreesOfFreedom(const Covariance& inverse) const {
  constexpr double kMostUnseen = 0.05;  // of the variance, which leaves a test's level near 5.6%
  Vector freedom = Vector::Constant(inverse.whole().rows(), HUGE_VAL);
  if (influence.size() == 0) return freedom;
  const double usual =
      influence(freedom.size(), kWeightedShare) / influence(freedom.size(), kShare);
  for (Index j = 0; j < freedom.size(); ++j) {
    const double variance = inverse.whole().row(j).squaredNorm();
    const double total = influence(j, kWeightedShare) + usual * (variance - influence(j, kShare));
    if (influence(j, kSquares) > 0)
      freedom[j] = std::max(1.0, total * total / influence(j, kSquares));
    if (influence(j, kUnseen) > kMostUnseen * variance) freedom[j] = 0;
  }
  return freedom;
}

}  // namespace linserve
