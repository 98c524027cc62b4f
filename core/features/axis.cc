#include "core/features/axis.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/data/spelling.h"

namespace linserve {
namespace {

double PartOfTime(int64_t micros, TimePart part) {
  constexpr int64_t kHour = 3'600'000'000;
  constexpr int64_t kDay = 24 * kHour;
  const auto within = [&](int64_t period) { return (micros % period + period) % period; };
  switch (part) {
    case TimePart::kHour:
      return static_cast<double>(within(kDay)) / kHour;
    case TimePart::kWeekday: {
      const int64_t weekday = (within(7 * kDay) / kDay + 3) % 7;  // 1970 began on a Thursday
      return static_cast<double>(weekday);
    }
    case TimePart::kDayOfYear:
      return static_cast<double>(within(kDay / 10'000 * 3'652'425)) / kDay;
    case TimePart::kUnspecified:
      break;
  }
  return static_cast<double>(micros) / kDay;
}

// Sets each slot to how many of the rising points are at most the value that its share holds. The
// searches take each step together and have no branch, so the processor overlaps them.
void CountPointsUpTo(const std::vector<double>& points, std::span<AxisPosition> positions) {
  for (size_t size = points.size(); size > 0; size = size > 1 ? size - size / 2 : 0) {
    const auto step = static_cast<int32_t>(std::max<size_t>(size / 2, 1));
    const double* ahead = points.data() + size / 2;
    for (AxisPosition& position : positions)
      position.slot += step * static_cast<int32_t>(ahead[position.slot] <= position.share);
  }
}

// `above` is the first knot above the value.
AxisPosition AmongKnots(const std::vector<double>& knots, size_t above, double value) {
  if (above == 0) return {0};
  const auto slot = static_cast<int32_t>(above - 1);
  if (above == knots.size()) return {slot};
  // Halving keeps the differences finite, and changes no digit of their ratio.
  const double scale = std::isfinite(knots[above] - knots[slot]) ? 1 : 0.5;
  return {slot,
          (value * scale - knots[slot] * scale) / (knots[above] * scale - knots[slot] * scale)};
}

}  // namespace

double AxisValue(const Cells& cells, TimePart part, size_t row) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) return numbers->values[row];
  const auto& times = std::get<Integers>(cells);
  const bool missing = !times.missing.empty() && times.missing[row] != 0;
  if (missing) return std::nan("");
  return PartOfTime(part == TimePart::kUnspecified ? times.values[row] : times.LocalTime(row),
                    part);
}

Buffer<double> AxisValues(const Cells& cells, TimePart part) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) return numbers->values;
  std::vector<double> values(std::get<Integers>(cells).values.size());
  for (size_t row = 0; row < values.size(); ++row) values[row] = AxisValue(cells, part, row);
  return values;
}

size_t Axis::value_slots() const {
  if (kind == AxisKind::kLevels) return listed.empty() ? levels.size() : listed.size() + 1;
  return points.size() + (kind == AxisKind::kBins ? 1 : 0);
}

int32_t Axis::SlotOfLevel(int32_t level) const {
  if (listed.empty() || level < 0) return level;
  const auto own = std::ranges::lower_bound(listed, static_cast<uint32_t>(level));
  const bool is_listed = own != listed.end() && std::cmp_equal(*own, level);
  return static_cast<int32_t>((is_listed ? own : listed.end()) - listed.begin());
}

std::string Axis::Name(ColumnNames names) const {
  if (part == TimePart::kUnspecified) return names[column];
  const char* function = part == TimePart::kHour      ? "hour"
                         : part == TimePart::kWeekday ? "weekday"
                                                      : "day_of_year";
  return fmt::format("{}({})", function, names[column]);
}

std::string Axis::SlotName(size_t slot) const {
  if (slot >= value_slots()) return "(missing)";
  if (!listed.empty()) return slot < listed.size() ? levels.entries()[listed[slot]] : "(other)";
  if (kind == AxisKind::kLevels) return levels.entries()[slot];
  if (kind == AxisKind::kKnots) return ShortestForm(points[slot]);
  return fmt::format("[{},{})", slot == 0 ? "-inf" : ShortestForm(points[slot - 1]),
                     slot == points.size() ? "inf" : ShortestForm(points[slot]));
}

bool Axis::Suits(const Schema& columns) const {
  if (kind == AxisKind::kLevels) {
    return HasType(columns, column, ColumnType::kCategory) && part == TimePart::kUnspecified &&
           slots() > 0 &&
           std::ranges::adjacent_find(listed, std::greater_equal()) == listed.end() &&
           (listed.empty() || listed.back() < levels.size());
  }
  const bool readable =
      HasType(columns, column, ColumnType::kTimestamp)
          ? part >= TimePart::kUnspecified && part <= TimePart::kDayOfYear
          : HasType(columns, column, ColumnType::kNumber) && part == TimePart::kUnspecified;
  return readable && listed.empty() &&
         (kind == AxisKind::kBins || (kind == AxisKind::kKnots && !points.empty())) &&
         AllFinite(points) && std::isfinite(fill) &&
         std::ranges::adjacent_find(points, std::greater_equal()) == points.end();
}

void Axis::Locate(const Cells& cells, size_t first, std::span<AxisPosition> positions) const {
  const int32_t missing = missing_slot ? static_cast<int32_t>(value_slots()) : -1;
  if (kind == AxisKind::kLevels) {
    const auto& strings = std::get<Strings>(cells);
    const auto level_of = [&](const std::string& cell) {
      const int32_t level = levels.FindLevel(cell);
      return level == kMissingLevel ? missing : SlotOfLevel(level);
    };
    // With few rows it is quicker to look each cell up than the whole dictionary.
    std::vector<int32_t> by_code(
        strings.dictionary.size() < positions.size() ? strings.dictionary.size() : 0);
    for (size_t c = 0; c < by_code.size(); ++c) by_code[c] = level_of(strings.dictionary[c]);
    for (size_t i = 0; i < positions.size(); ++i) {
      const int32_t code = strings.codes[first + i];
      positions[i] = {code < 0          ? missing
                      : by_code.empty() ? level_of(strings.dictionary[code])
                                        : by_code[code]};
    }
    return;
  }
  constexpr size_t kRun = 256;
  const bool fills = !missing_slot && !skip_missing;
  for (size_t done = 0; done < positions.size(); done += kRun) {
    const auto run = positions.subspan(done, std::min(kRun, positions.size() - done));
    for (size_t i = 0; i < run.size(); ++i) {
      const double cell = AxisValue(cells, part, first + done + i);
      run[i] = {0, fills && std::isnan(cell) ? fill : cell};
    }
    CountPointsUpTo(points, run);
    for (AxisPosition& position : run) {
      if (!fills && std::isnan(position.share)) {
        position = {missing};
      } else {
        position = kind == AxisKind::kBins ? AxisPosition{position.slot}
                                           : AmongKnots(points, position.slot, position.share);
      }
    }
  }
}

}  // namespace linserve
