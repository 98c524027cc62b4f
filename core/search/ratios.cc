#include "core/search/ratios.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace linserve::gam {
namespace {

// The sum of squares that is left by a line in the ranks of `x` through each thirtieth of the rows.
double LeftByCurve(const std::vector<double>& x, const Matrix& effects) {
  constexpr Index kPieces = 30;
  std::vector<Index> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index row) { return x[row]; });
  const Matrix sorted = effects(order, Eigen::all);
  double left = 0;
  for (Index piece = 0; piece < kPieces; ++piece) {
    const Index first = piece * sorted.rows() / kPieces;
    const Index count = (piece + 1) * sorted.rows() / kPieces - first;
    const Matrix own = sorted.middleRows(first, count).rowwise() -
                       sorted.middleRows(first, count).colwise().mean();
    const Vector ranks = Vector::LinSpaced(count, -1, 1).normalized();
    left += own.squaredNorm() - ranks.transpose().lazyProduct(own).squaredNorm();
  }
  return left;
}

}  // namespace

bool FollowsRatio(const Cells& above, const Cells& below, std::span<const uint32_t> rows,
                  const Matrix& effects) {
  constexpr size_t kMinRows = 150;
  std::vector<double> numerators;
  std::vector<double> divisors;
  std::vector<double> ratios;
  std::vector<Index> complete;
  for (Index i = 0; i < effects.rows(); ++i) {
    const double a = AxisValue(above, TimePart::kUnspecified, rows[i]);
    const double b = AxisValue(below, TimePart::kUnspecified, rows[i]);
    if (!std::isfinite(a / b)) continue;
    numerators.push_back(a);
    divisors.push_back(b);
    ratios.push_back(a / b);
    complete.push_back(i);
  }
  if (complete.size() < kMinRows) return false;
  const Matrix own = effects(complete, Eigen::all);
  const double left = LeftByCurve(ratios, own);
  // The pair's own errors leave a few hundredths, and more where the curve is steep.
  return left < 0.12 * (own.rowwise() - own.colwise().mean()).squaredNorm() &&
         left < 0.25 * std::min(LeftByCurve(numerators, own), LeftByCurve(divisors, own));
}

}  // namespace linserve::gam
