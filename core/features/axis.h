#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_map.h"
#include "core/features/vocabulary.h"

namespace linserve {

// The values are those of the stored model's enums, whose comments define them.
enum class AxisKind { kUnspecified, kKnots, kBins, kLevels };
enum class TimePart { kUnspecified, kHour, kWeekday, kDayOfYear };

// Where a cell lies on an axis: with weight 1 - share in `slot`, and with `share` in the next.
struct AxisPosition {
  int32_t slot = -1;  // -1: in none
  double share = 0;
};

// One axis of a table. It divides the cells of a column among slots: knots with straight lines
// between them, bins, or levels.
struct Axis {
  size_t column = 0;
  AxisKind kind = AxisKind::kKnots;
  TimePart part = TimePart::kUnspecified;
  std::vector<double> points;  // the knots, or the edges between bins; rising
  Vocabulary levels;
  bool missing_slot = false;  // whether a last slot takes the missing cells
  double fill = 0;            // otherwise, the number that stands in for them
  bool skip_missing = false;  // whether they are in no slot instead
  // If not empty: the rising positions of the only levels with slots of their own. The other levels
  // share one slot after those.
  std::vector<uint32_t> listed;

  // The slots of cells that are present.
  size_t value_slots() const;
  size_t slots() const { return value_slots() + (missing_slot ? 1 : 0); }
  // The slot of the level at this position.
  int32_t SlotOfLevel(int32_t level) const;

  // The column's name, or for a part of a timestamp such as "hour(time)".
  std::string Name(ColumnNames names) const;
  // A knot, a bin such as "[2,5)", a level or "(missing)".
  std::string SlotName(size_t slot) const;
  bool Suits(const Schema& columns) const;

  // Writes the position of each row from `first` on.
  void Locate(const Cells& cells, size_t first, std::span<AxisPosition> positions) const;
};

// The number that an axis reads from a cell of a number or timestamp column, or NaN.
double AxisValue(const Cells& cells, TimePart part, size_t row);
// The same for every row.
Buffer<double> AxisValues(const Cells& cells, TimePart part);

}  // namespace linserve
