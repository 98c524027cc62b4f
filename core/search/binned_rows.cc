#include "core/search/binned_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/data/rounding.h"

namespace linserve::gam {
namespace {

void BinLevels(const Axis& axis, const Cells& cells, std::span<const uint32_t> rows,
               size_t training, size_t max_bins, BinnedVariable& binned) {
  std::vector<AxisPosition> positions(std::ranges::max(rows) + 1);
  axis.Locate(cells, 0, positions);
  std::vector<size_t> counts(axis.levels.size());
  for (const uint32_t row : rows.first(training)) {
    const auto level = static_cast<size_t>(positions[row].slot);
    if (level < counts.size()) ++counts[level];
  }
  binned.levels.resize(counts.size());
  std::iota(binned.levels.begin(), binned.levels.end(), 0);
  std::ranges::stable_sort(binned.levels, std::greater(),
                           [&](uint32_t level) { return counts[level]; });
  binned.levels.resize(std::min(counts.size(), max_bins - 1));
  binned.bins = binned.levels.size() + 1;
  std::vector<uint8_t> codes(counts.size(), binned.levels.size());
  for (size_t code = 0; code < binned.levels.size(); ++code) codes[binned.levels[code]] = code;
  for (const uint32_t row : rows) {
    const auto level = static_cast<size_t>(positions[row].slot);
    binned.codes.push_back(level < codes.size() ? codes[level] : BinnedVariable::kMissing);
  }
}

// Puts an edge between two neighbouring values of training.
void AddEdge(double low, double high, BinnedVariable& binned) {
  const double quarter = high / 4 - low / 4;
  const bool whole = low == std::round(low) && high - low == 1;
  const double edge = whole ? high : RoundedToward(low + 2 * quarter, high - quarter);
  const double ramp = whole ? low : RoundedToward(low + quarter, low);
  binned.edges.push_back(edge > low ? edge : high);
  binned.ramps.push_back(ramp < binned.edges.back() ? ramp : low);
}

void BinNumbers(const Cells& cells, TimePart part, std::span<const uint32_t> rows, size_t training,
                size_t max_bins, BinnedVariable& binned) {
  constexpr size_t kMaxSorted = 50'000;
  std::vector<double> sorted;
  for (size_t i = 0; i < training; i += training / kMaxSorted + 1) {
    if (const double value = AxisValue(cells, part, rows[i]); !std::isnan(value))
      sorted.push_back(value);
  }
  std::ranges::sort(sorted);
  size_t distinct = 1;
  for (size_t i = 1; i < sorted.size(); ++i) distinct += sorted[i] > sorted[i - 1] ? 1 : 0;
  // Each bin takes its share of the rows that are left, or one value if those are few enough.
  for (size_t i = 1, first = 0; i < sorted.size(); ++i) {
    if (sorted[i] == sorted[i - 1]) continue;
    const size_t left = max_bins - binned.edges.size();
    if (distinct-- > left && (i - first) * left < sorted.size() - first) continue;
    AddEdge(sorted[i - 1], sorted[i], binned);
    first = i;
  }
  binned.bins = binned.edges.size() + 1;
  const Axis axis{.kind = AxisKind::kBins, .points = binned.edges, .skip_missing = true};
  std::vector<double> values(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) values[i] = AxisValue(cells, part, rows[i]);
  std::vector<AxisPosition> positions(rows.size());
  axis.Locate(Numbers{std::move(values)}, 0, positions);
  for (const AxisPosition& position : positions)
    binned.codes.push_back(position.slot < 0 ? BinnedVariable::kMissing : position.slot);
}

}  // namespace

BinnedVariable BinnedVariable::Of(const Layout& layout, uint32_t variable,
                                  std::span<const uint32_t> rows, size_t training,
                                  size_t max_bins) {
  const Variable& own = layout.variables[variable];
  BinnedVariable binned{.variable = variable, .is_category = own.levels != nullptr};
  binned.codes.reserve(rows.size());
  own.levels != nullptr
      ? BinLevels(*own.levels, layout.CellsOf(variable), rows, training, max_bins, binned)
      : BinNumbers(layout.CellsOf(variable), own.part, rows, training, max_bins, binned);
  binned.has_missing = std::ranges::count(std::span(binned.codes).first(training), kMissing) > 0;
  return binned;
}

}  // namespace linserve::gam
