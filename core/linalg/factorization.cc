#include "core/linalg/factorization.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// Rounding moves an input by at most eps/2 of itself. The rest is room for inputs that were
// computed, such as a sum of two columns or a power.
constexpr double kInputNoise = 4 * std::numeric_limits<double>::epsilon();

// A matrix of double-doubles, column after column.
struct PreciseMatrix {
  Matrix hi;
  Matrix lo;

  PreciseMatrix() = default;
  PreciseMatrix(Index rows, Index columns)
      : hi(Matrix::Zero(rows, columns)), lo(Matrix::Zero(rows, columns)) {}

  explicit PreciseMatrix(const Matrix& halves)
      : hi(halves.leftCols(halves.rows())), lo(halves.rightCols(halves.rows())) {}

  Matrix Halves() const { return (Matrix(hi.rows(), 2 * hi.cols()) << hi, lo).finished(); }

  // Column j from row i down.
  kernels::Precise At(Index i, Index j) {
    const Index offset = j * hi.rows() + i;
    return {hi.data() + offset, lo.data() + offset};
  }
};

// One Householder reflection. It zeroes column j of the `count` rows of `lower` from `first` on
// against row `pivot` of `upper`, and is applied to the later columns. The two may be one matrix.
void Reflect(PreciseMatrix& upper, Index pivot, PreciseMatrix& lower, Index first, Index count,
             Index j) {
  const kernels::Precise tail = lower.At(first, j);
  const DoubleDouble tail_squares = kernels::PreciseDot(tail, tail, count);
  // Anything smaller is the rounding of rounding, and its low part would underflow.
  if (tail_squares.hi < 1e-270) return;
  const DoubleDouble head = upper.At(pivot, j)[0];
  const DoubleDouble norm = Sqrt(head * head + tail_squares);
  const DoubleDouble diagonal = head.hi > 0 ? -norm : norm;
  const DoubleDouble lead = head - diagonal;  // the reflector is (lead, tail)
  const DoubleDouble inverse = DoubleDouble{1} / (diagonal * lead);
  for (Index k = j + 1; k < upper.hi.cols(); ++k) {
    const kernels::Precise top = upper.At(pivot, k);
    const kernels::Precise rest = lower.At(first, k);
    const DoubleDouble factor = (lead * top[0] + kernels::PreciseDot(tail, rest, count)) * inverse;
    top.Set(0, top[0] + factor * lead);
    kernels::PreciseAxpy(factor, tail, rest, count);
  }
  upper.At(pivot, j).Set(0, diagonal);
}

void Absorb(PreciseMatrix& triangle, PreciseMatrix& other, const Watch& watch) {
  for (Index j = 0; j < triangle.hi.cols() && !watch.Cancelled(); ++j) {
    Reflect(triangle, j, other, 0, j + 1, j);
  }
}

std::vector<Index> ColumnOrder(const DesignMatrix& x) {
  std::vector<Index> order(x.width());
  std::iota(order.begin(), order.end(), 0);
  for (const auto& block : x.categorical()) {
    const auto first = order.begin() + block.first;
    std::rotate(first, first + 1, first + static_cast<Index>(block.width));
  }
  if (x.intercept()) std::rotate(order.begin(), order.end() - 1, order.end());
  return order;
}

// The triangular R of sqrt(D) [X Y] stacked on sqrt(ridge), with X's columns in `order`.
PreciseMatrix Triangle(const DesignMatrix& x, const std::vector<Index>& order,
                       const Vector& weights, const Vector& ridge, const Matrix& targets) {
  x.CountPass();
  const Index size = x.width() + targets.cols();
  const auto sum_rows = [&](Index begin, Index end) {
    PreciseMatrix triangle(size, size);
    if (begin == 0) triangle.hi.diagonal().head(x.width()) = ridge(order).cwiseSqrt();
    const Index height = std::min<Index>(end - begin, 256);
    PreciseMatrix tile(height, size);
    PreciseMatrix row(x.width(), 1);
    for (Index first = begin; first < end; first += height) {
      const Index count = std::min(height, end - first);
      for (Index i = 0; i < count; ++i) {
        const DoubleDouble root{std::sqrt(weights[first + i])};
        x.LoadPreciseRow(first + i, row.At(0, 0));
        for (Index j = 0; j < size; ++j) {
          const DoubleDouble value = j < x.width()
                                         ? row.At(order[j], 0)[0]
                                         : DoubleDouble{targets(first + i, j - x.width())};
          tile.At(i, j).Set(0, value * root);
        }
      }
      for (Index j = 0; j < size; ++j) {
        if (x.watch().Cancelled()) return triangle;
        Reflect(triangle, j, tile, 0, count, j);
      }
    }
    return triangle;
  };
  const auto merge = [&](PreciseMatrix& left, PreciseMatrix& right) {
    Absorb(left, right, x.watch());
  };
  return ParallelSum<PreciseMatrix>(0, x.rows(), PartCount(ExactFactorCost(x), std::pow(size, 3)),
                                    sum_rows, merge);
}

// Goes through the columns of R in turn, keeping those that are independent of the ones kept.
class ColumnSelection {
 public:
  ColumnSelection(PreciseMatrix triangle, const Vector& origin, double total_weight)
      : r_(std::move(triangle)), origin_(origin), variances_(Vector::Zero(origin.size())) {
    // The root mean square of each column before centring bounds the rounding of its inputs.
    noise_ = kInputNoise * (r_.hi.leftCols(origin.size()).colwise().norm().transpose() +
                            std::sqrt(total_weight) * origin.cwiseAbs());
  }

  // Column j as a combination of the columns kept, and what is left of it.
  struct Regression {
    Vector coefficients;
    DoubleDouble at_origin;
    double residual = 0;
  };

  Regression Regress(Index j) {
    const Index rank = static_cast<Index>(kept_.size());
    PreciseMatrix z(rank, 1);
    z.hi = r_.hi.col(j).head(rank);
    z.lo = r_.lo.col(j).head(rank);
    Regression regression{Vector::Zero(origin_.size())};
    for (Index i = rank - 1; i >= 0; --i) {
      const DoubleDouble value = z.At(i, 0)[0] / r_.At(i, kept_[i])[0];
      kernels::PreciseAxpy(-value, r_.At(0, kept_[i]), z.At(0, 0), i);
      regression.coefficients[kept_[i]] = value.hi;
      regression.at_origin = regression.at_origin + value * DoubleDouble{origin_[kept_[i]]};
    }
    regression.residual = r_.hi.col(j).segment(rank, j + 1 - rank).stableNorm();
    return regression;
  }

  // Adds column j to the inverse factor or to the null space.
  void Take(Index j) {
    const Regression regression = Regress(j);
    Vector v = -regression.coefficients;
    v[j] = 1;
    const double noise = v.cwiseAbs().dot(noise_);
    if (regression.residual <= noise) {
      // A part of v that noise could have made would spoil the minimum-norm solution.
      v = (v.array().square() > noise * noise * variances_.array()).select(v, 0);
      dependent.push_back(j);
      null_vectors.push_back(std::move(v));
      return;
    }
    const Index rank = static_cast<Index>(kept_.size());
    Reflect(r_, rank, r_, rank + 1, j - rank, j);
    kept_.push_back(j);
    factor_columns.emplace_back(v / regression.residual);
    origin_factor.push_back((DoubleDouble{origin_[j]} - regression.at_origin).hi /
                            regression.residual);
    variances_ += factor_columns.back().cwiseAbs2();
  }

  std::vector<Index> dependent;
  std::vector<Vector> null_vectors;
  std::vector<Vector> factor_columns;
  std::vector<double> origin_factor;

 private:
  PreciseMatrix r_;
  Vector origin_;
  Vector noise_;
  Vector variances_;  // the diagonal of FF' so far
  std::vector<Index> kept_;
};

Matrix InColumnOrder(const std::vector<Vector>& columns, const std::vector<Index>& order) {
  Matrix matrix(order.size(), columns.size());
  for (size_t j = 0; j < columns.size(); ++j) matrix(order, j) = columns[j];
  return matrix;
}

Factorization TakeApart(const DesignMatrix& x, PreciseMatrix triangle, double total_weight) {
  const std::vector<Index> order = ColumnOrder(x);
  const Index targets = triangle.hi.cols() - x.width();
  ColumnSelection selection(std::move(triangle), x.origin()(order), total_weight);
  for (Index j = 0; j < x.width() && !x.watch().Cancelled(); ++j) selection.Take(j);

  Factorization result;
  for (const Index j : selection.dependent) result.dependent.push_back(order[j]);
  result.null_space = InColumnOrder(selection.null_vectors, order);
  result.inverse_factor = InColumnOrder(selection.factor_columns, order);
  result.origin_factor = Eigen::Map<Vector>(selection.origin_factor.data(),
                                            static_cast<Index>(selection.origin_factor.size()));
  result.solution.resize(x.width(), targets);
  result.minimum.resize(targets);
  result.at_origin.resize(targets);
  for (Index k = 0; k < targets; ++k) {
    const ColumnSelection::Regression regression = selection.Regress(x.width() + k);
    result.solution(order, k) = regression.coefficients;
    result.minimum[k] = regression.residual * regression.residual;
    result.at_origin[k] = regression.at_origin.hi;
  }
  return result;
}

}  // namespace

double ExactFactorCost(const DesignMatrix& x) {
  return 20.0 * x.width() * x.width() * (x.rows() + x.width() / 4.0);
}

// Each part has a triangle and a tile in two halves. The result is copied once.
double ExactFactorNumbers(const DesignMatrix& x, Index targets) {
  const double size = x.width() + targets;
  const double parts = SumsAtOnce(PartCount(ExactFactorCost(x), std::pow(size, 3)));
  return std::max(2 * parts * size * (size + std::min<Index>(x.rows(), 256)), 4 * size * size);
}

Factorization FactorExactly(const DesignMatrix& x, const Vector& weights, const Vector& ridge,
                            const Matrix& targets) {
  return TakeApart(x, Triangle(x, ColumnOrder(x), weights, ridge, targets), weights.sum());
}

Matrix TriangleOf(const DesignMatrix& x, const Vector& weights, const Matrix& targets) {
  return Triangle(x, ColumnOrder(x), weights, Vector::Zero(x.width()), targets).Halves();
}

Matrix MergeTriangles(const Matrix& a, const Matrix& b, const Watch& watch) {
  PreciseMatrix merged(a);
  PreciseMatrix other(b);
  Absorb(merged, other, watch);
  return merged.Halves();
}

Factorization FactorTriangle(const DesignMatrix& x, const Matrix& triangle, double total_weight,
                             const Vector& ridge) {
  PreciseMatrix merged(triangle);
  PreciseMatrix roots(triangle.rows(), triangle.rows());
  roots.hi.diagonal().head(x.width()) = ridge(ColumnOrder(x)).cwiseSqrt();
  Absorb(merged, roots, x.watch());
  return TakeApart(x, std::move(merged), total_weight);
}

}  // namespace linserve
