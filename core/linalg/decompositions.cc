#include "core/linalg/decompositions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include <Eigen/Eigenvalues>
#include <Eigen/Householder>
#include <Eigen/Jacobi>

namespace linserve {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// The matrix Q T Q', where T is symmetric and tridiagonal.
struct Tridiagonal {
  Vector diagonal;
  Vector beside;
  Matrix q;
};

// Householder's reduction. Reflection j is I - tau v v', and its v is left in column j of `a`.
Tridiagonal Tridiagonalize(Matrix a, const Watch& watch) {
  const Index size = a.rows();
  Tridiagonal result{.beside = Vector::Zero(size - 1), .q = Matrix::Identity(size, size)};
  Vector taus = Vector::Zero(size - 1);
  for (Index j = 0; j + 1 < size && !watch.Cancelled(); ++j) {
    auto v = a.col(j).tail(size - j - 1);
    v.makeHouseholderInPlace(taus[j], result.beside[j]);
    v[0] = 1;
    auto rest = a.bottomRightCorner(v.size(), v.size());
    Vector w = rest.selfadjointView<Eigen::Lower>() * (taus[j] * v);
    w -= taus[j] / 2 * w.dot(v) * v;
    rest.selfadjointView<Eigen::Lower>().rankUpdate(v, w, -1);
  }
  result.diagonal = a.diagonal();
  for (Index j = size - 2; j >= 0 && !watch.Cancelled(); --j) {
    const Index length = size - j - 1;
    const double* v = &a(j + 1, j);
    for (Index k = j + 1; k < size; ++k) {
      double* column = &result.q(j + 1, k);
      kernels::Axpy(-taus[j] * kernels::InnerProduct(v, column, length), v, length, column);
    }
  }
  return result;
}

// One implicit QR step with Wilkinson's shift, on the rows from `first` to `last` of T.
void ChaseBulge(Index first, Index last, Tridiagonal& t) {
  Vector& d = t.diagonal;
  Vector& e = t.beside;
  const double half = (d[last - 1] - d[last]) / 2;
  const double corner = e[last - 1];
  const double shift =
      d[last] - corner * (corner / (half + std::copysign(std::hypot(half, corner), half)));
  double head = d[first] - shift;
  double bulge = e[first];
  for (Index k = first; k < last && bulge != 0; ++k) {
    const double length = std::hypot(head, bulge);
    const double c = head / length;
    const double s = bulge / length;
    if (k > first) e[k - 1] = length;
    const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * mixed;
    d[k + 1] -= s * mixed;
    head = e[k] = c * mixed - e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    t.q.applyOnTheRight(k, k + 1, Eigen::JacobiRotation<double>(c, -s));
  }
}

}  // namespace

Spectrum SymmetricSpectrum(Matrix a, const Watch& watch) {
  constexpr Index kMostUnwatched = 256;      // which take Eigen some 30 ms
  constexpr Index kMostStepsForAValue = 30;  // two or three are usual
  const Index size = a.rows();
  if (size <= kMostUnwatched) {
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(a);
    return {solver.eigenvalues(), solver.eigenvectors()};
  }
  a.triangularView<Eigen::StrictlyUpper>().setZero();
  const double scale = std::max(a.cwiseAbs().maxCoeff(), 1e-300);
  a /= scale;
  Tridiagonal t = Tridiagonalize(std::move(a), watch);
  const auto coupled = [&](Index k) {
    const double neighbours = std::abs(t.diagonal[k]) + std::abs(t.diagonal[k + 1]);
    return std::abs(t.beside[k]) > kEpsilon * std::sqrt(neighbours);
  };
  for (Index last = size - 1, steps = 0; steps < kMostStepsForAValue * size; ++steps) {
    while (last > 0 && !coupled(last - 1)) --last;
    if (last == 0 || watch.Cancelled()) break;
    Index first = last - 1;
    while (first > 0 && coupled(first - 1)) --first;
    if (first > 0) t.beside[first - 1] = 0;
    ChaseBulge(first, last, t);
  }
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index k) { return t.diagonal[k]; });
  return {scale * t.diagonal(order), t.q(Eigen::all, order)};
}

// Householder's QR of A, whose reflections are applied to B beside it.
Matrix NearestCombination(Matrix a, const Matrix& b, const Watch& watch) {
  const Index rows = a.rows();
  const Index count = a.cols();
  const Vector column_scales = a.cwiseAbs().colwise().maxCoeff().cwiseInverse();
  a *= column_scales.asDiagonal();
  // With the largest rows first and pivoted columns, QR is accurate however the rows are scaled,
  // and a row of zeros in A lets nothing of B through.
  const Vector sizes = a.cwiseAbs().rowwise().maxCoeff();
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index i, Index j) { return sizes[i] > sizes[j]; });
  Matrix r(rows, count + b.cols());
  r << a(order, Eigen::all), b(order, Eigen::all);

  std::vector<Index> columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  Vector squares = r.colwise().squaredNorm();  // of the rows that are not yet in R
  const double rounding = squares.head(count).maxCoeff() * std::pow(kEpsilon / rows, 2);
  Index rank = 0;
  for (; rank < count && !watch.Cancelled(); ++rank) {
    const Index length = rows - rank;
    Index pivot = 0;
    if (squares.segment(rank, count - rank).maxCoeff(&pivot) < rounding * length) break;
    r.col(rank).swap(r.col(rank + pivot));
    std::swap(columns[rank], columns[rank + pivot]);
    auto v = r.col(rank).tail(length);
    double tau = 0;
    double diagonal = 0;
    v.makeHouseholderInPlace(tau, diagonal);
    v[0] = 1;
    for (Index j = rank + 1; j < r.cols(); ++j) {
      double* column = &r(rank, j);
      kernels::Axpy(-tau * kernels::InnerProduct(v.data(), column, length), v.data(), length,
                    column);
      squares[j] = kernels::InnerProduct(column + 1, column + 1, length - 1);
    }
    v[0] = diagonal;
  }
  columns.resize(rank);
  const Matrix solved = r.topLeftCorner(rank, rank)
                            .triangularView<Eigen::Upper>()
                            .solve(r.topRightCorner(rank, b.cols()));
  Matrix combination = Matrix::Zero(count, b.cols());
  combination(columns, Eigen::all) = solved;
  return column_scales.asDiagonal() * combination;
}

}  // namespace linserve
