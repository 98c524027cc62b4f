#include "core/search/continuation.h"

#include <algorithm>
#include <cmath>

#include "core/data/rounding.h"

namespace linserve::gam {
namespace {

struct Line {
  Eigen::RowVectorXd slopes;  // in outputs a width
  double width = 0;
  double explained = 0;  // the share of the curve's variance
};

// The least squares line through the curve's values at some of its percentiles.
Line LineThrough(const Eigen::Ref<const Vector>& x, const ConstBlock& values) {
  const double width = x.maxCoeff() - x.minCoeff();
  if (!(width > 0 && std::isfinite(width))) return {};
  Vector u = (x.array() - x.minCoeff()) / width;
  u.array() -= u.mean();
  const Matrix centered = values.rowwise() - values.colwise().mean();
  const Eigen::RowVectorXd slopes = u.transpose().lazyProduct(centered) / u.squaredNorm();
  return {.slopes = slopes,
          .width = width,
          .explained =
              slopes.squaredNorm() * u.squaredNorm() / std::max(centered.squaredNorm(), 1e-300)};
}

// The line that one end of the curve follows, and whether the whole curve follows it. The end is at
// least one of `max_parts` parts of the curve.
std::pair<Line, bool> LineAtEnd(const Vector& x, const Matrix& values, bool upper,
                                Index max_parts) {
  constexpr double kStraight = 0.95;
  constexpr double kMostlyStraight = 0.5;
  const Line whole = LineThrough(x, values);
  Line line = whole;
  // A ragged curve goes on with a part of its overall slope, and no faster than its end rises.
  Line cautious = whole;
  cautious.slopes *= whole.explained * whole.explained;
  for (Index parts = 2; parts <= max_parts; parts *= 2) {
    const Index count = x.size() / parts;
    const Index first = upper ? x.size() - count : 0;
    const Line end = LineThrough(x.segment(first, count), values.middleRows(first, count));
    if (end.width == 0) continue;
    const Eigen::ArrayXXd own = end.slopes * (whole.width / end.width);
    cautious.slopes = cautious.slopes.array().min(own.max(0)).max(own.min(0));
    const bool bends = (end.slopes * (line.width / end.width) - line.slopes).norm() >
                       (end.explained >= kStraight ? 0.25 : 0.75) * line.slopes.norm();
    if (line.explained < kStraight || bends) line = end;
  }
  if (line.explained >= kStraight) return {line, line.width == whole.width};
  return {whole.explained < kMostlyStraight ? Line() : cautious, false};
}

// Adds a round knot about `reach` beyond an end of the axis `a`, with that end's values. Returns
// how far beyond it lies, or 0 where there is no room for it.
double AddKnot(FittedTable& table, size_t a, double reach) {
  Axis axis = table.axes[a];
  const double end = reach > 0 ? axis.points.back() : axis.points[0];
  if (!std::isfinite(end + 2 * reach)) return 0;
  const double far = RoundedToward(end + reach, end + 1.25 * reach);
  if (far == end) return 0;
  axis.points.insert(reach > 0 ? axis.points.end() : axis.points.begin(), far);
  Refine(table, a, axis);
  return far - end;
}

// What the last days alone show soon passes. So after them a table settles at its mean over the
// last eighth of the time, in which later days weigh more. Returns how far the new knot lies from
// the centre of that weight.
double SettleInTime(FittedTable& table, size_t a) {
  constexpr Index kProbes = 64;
  const double last = table.axes[a].points.back();
  const double span = last - table.axes[a].points[0];
  FittedTable recent = table;
  Refine(recent, a, {.points = Elements(Vector::LinSpaced(kProbes, last - span / 8, last))});
  const double reach = AddKnot(table, a, span / 32);
  if (reach == 0) return 0;
  Index stride = 1;
  for (size_t later = a + 1; later < table.axes.size(); ++later)
    stride *= static_cast<Index>(table.axes[later].slots());
  const auto slots = static_cast<Index>(table.axes[a].slots());
  const auto knot = std::ssize(table.axes[a].points) - 1;
  for (Index block = 0; block * slots * stride < table.values.rows(); ++block) {
    auto settled = table.values.middleRows((block * slots + knot) * stride, stride);
    settled.setZero();
    for (Index i = 0; i < kProbes; ++i)
      settled += recent.values.middleRows((block * kProbes + i) * stride, stride) *
                 (static_cast<double>(2 * i + 1) / (kProbes * kProbes));
  }
  return reach + span / 24;
}

void ContinueCurve(FittedTable& curve, bool is_time, bool multiplies) {
  FittedTable sampled = curve;
  Refine(sampled, 0, {.points = curve.percentiles});
  Matrix points(sampled.values.rows(), sampled.values.cols() + 1);
  points << Eigen::Map<const Vector>(curve.percentiles.data(), points.rows()), sampled.values;
  // Single days stray from a trend, and means of several show it.
  const Index step = is_time ? std::max<Index>(points.rows() / 20, 1) : 1;
  for (Index i = 0; i < points.rows() / step; ++i)
    points.row(i) = (points.middleRows(i * step, step) / step).colwise().sum().eval();
  points.conservativeResize(points.rows() / step, Eigen::NoChange);

  for (const bool upper : {true, false}) {
    const auto [line, throughout] =
        LineAtEnd(points.col(0), points.rightCols(points.cols() - 1), upper, is_time ? 2 : 8);
    const auto rise = [&, &line = line](double distance) {
      if (line.width == 0) return;
      const Index end = upper ? std::ssize(curve.axes[0].points) - 1 : 0;
      curve.values.row(end) += distance / line.width * line.slopes;
      if (curve.errors.size() > 0) curve.errors.row(end) *= 1 + 2 * std::abs(distance) / line.width;
    };
    if (is_time && upper) rise(SettleInTime(curve, 0));
    // A column whose least value is exactly zero is taken to have no lower ones.
    if (!upper && curve.axes[0].points[0] == 0) break;
    // Any curve is straight over a short stretch, so such a stretch goes on only for its own width.
    const double widths = throughout && !multiplies ? 10 : 1;
    rise(AddKnot(curve, 0, (upper ? widths : -widths) * line.width));
  }
}

}  // namespace

void ContinueTable(const Layout& layout, bool multiplies, FittedTable& table) {
  for (size_t a = 0; a < table.variables.size(); ++a) {
    if (table.axes[a].kind != AxisKind::kKnots || table.axes[a].points.size() < 3) continue;
    const bool is_time = layout.variables[table.variables[a]].is_trend();
    if (!table.percentiles.empty()) ContinueCurve(table, is_time, multiplies);
    if (is_time && !table.is_curve()) SettleInTime(table, a);
  }
}

}  // namespace linserve::gam
