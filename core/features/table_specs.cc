// The maps by which a user asks for a table: splines, bins and interactions.

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/features/category.h"
#include "core/features/map_fitter.h"

namespace linserve {
namespace {

constexpr uint32_t kMostSlotsByHand = 1000;

absl::Status CheckSlotCounts(const std::vector<uint32_t>& counts, std::string_view what) {
  for (const uint32_t count : counts) {
    if (count >= 2 && count <= kMostSlotsByHand) continue;
    return InvalidArgument("the number of {} must be from 2 to {}, not {}", what, kMostSlotsByHand,
                           count);
  }
  return absl::OkStatus();
}

// An axis of a number or a timestamp.
Axis NumberAxis(const MapFitter& fitter, size_t column, AxisKind kind, std::vector<double> points) {
  const ColumnSummary& cells = fitter.summary(column);
  if (kind == AxisKind::kKnots && points.empty()) points = {0};  // a fold may see no value
  return {.column = column,
          .kind = kind,
          .points = std::move(points),
          .missing_slot = cells.has_missing,
          .fill = cells.means[0]};
}

absl::Status PlaceCurve(MapFitter& fitter, Axis axis) {
  const size_t column = axis.column;
  fitter.CoverMissingCells(column);
  return fitter.Place(column, TablesMap::Of({std::move(axis)}));
}

}  // namespace

absl::Status SplineSpec::Check() const { return CheckSlotCounts(knots, "a spline's knots"); }

void SplineSpec::AddNeeds(ColumnNeeds& needs) const { needs.quantiles = true; }

absl::Status SplineSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  for (const size_t column : columns) {
    const QuantileSketch& sketch = fitter.summary(column).quantiles;
    // The cube root of the rows, as for a histogram. Small weights do not make a table small.
    const double rows = std::max(fitter.total_weight(), static_cast<double>(sketch.values.size()));
    const size_t count =
        knots.empty() ? std::lround(std::clamp(1.5 * std::cbrt(rows), 4.0, 32.0)) : knots.front();
    RETURN_IF_ERROR(
        PlaceCurve(fitter, NumberAxis(fitter, column, AxisKind::kKnots, sketch.Knots(count))));
  }
  return absl::OkStatus();
}

absl::Status BinsSpec::Check() const {
  if (!counts.empty() && !edges.empty()) {
    return InvalidArgument("bins take either counts or edges, not both");
  }
  if (!AllFinite(edges) || std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    return InvalidArgument("the edges of bins must be finite, and each above the last");
  }
  return CheckSlotCounts(counts, "bins");
}

absl::Status BinsSpec::Resolve(ColumnNames /*columns*/) {
  if (counts.empty() && edges.empty()) counts = {10};
  return absl::OkStatus();
}

void BinsSpec::AddNeeds(ColumnNeeds& needs) const { needs.quantiles |= edges.empty(); }

absl::Status BinsSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  for (const size_t column : columns) {
    const QuantileSketch& sketch = fitter.summary(column).quantiles;
    RETURN_IF_ERROR(
        PlaceCurve(fitter, NumberAxis(fitter, column, AxisKind::kBins,
                                      counts.empty() ? edges : sketch.Edges(counts.front()))));
  }
  return absl::OkStatus();
}

absl::Status InteractionSpec::Check() const {
  return CheckSlotCounts(knots, "an interaction's knots");
}

absl::Status InteractionSpec::Resolve(ColumnNames columns) {
  if (knots.empty()) knots = {5};
  if (columns.size() >= 2 && columns.size() <= kMaxAxes) return absl::OkStatus();
  return InvalidArgument("an interaction needs from 2 to {} columns, not {}", kMaxAxes,
                         columns.size());
}

void InteractionSpec::AddNeeds(ColumnNeeds& needs) const { needs.quantiles = true; }

absl::Status InteractionSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  std::vector<Axis> axes;
  for (const size_t column : columns) {
    const ColumnSummary& cells = fitter.summary(column);
    const InputColumn& input = fitter.input(column);
    axes.push_back(
        input.type == ColumnType::kCategory
            ? LevelAxis(column, input, cells.tallies[0], cells.has_missing)
            : NumberAxis(fitter, column, AxisKind::kKnots, cells.quantiles.Knots(knots.front())));
  }
  return fitter.Place(std::ranges::max(columns), TablesMap::Of(std::move(axes)));
}

}  // namespace linserve
