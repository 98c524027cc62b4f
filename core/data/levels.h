#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/table.h"

namespace linserve {

// How many rows a row of this weight stands for. A weight of 2 is a repeated row, but small
// weights do not make a table small.
inline double RowsStoodFor(double weight) { return weight > 0 && weight < 1 ? 1 : weight; }

// The distinct strings in the rows of weight above zero. They refer to the column's dictionary.
struct Levels {
  std::vector<std::string_view> names;
  std::vector<double> counts;      // of each name, by RowsStoodFor
  std::vector<int32_t> positions;  // of each dictionary entry in `names`, or -1
  bool has_missing = false;

  // The position in `names` of a cell's code, or -1.
  int32_t Of(int32_t code) const { return code < 0 ? -1 : positions[code]; }
};

// In the dictionary's order.
Levels CountLevels(const Strings& cells, std::span<const double> weights);

// Sorted by value if `numeric`, else by bytes.
Levels SortedLevels(const Strings& cells, std::span<const double> weights, bool numeric);

// 1 for each weight above zero, else 0. A column's type follows from its rows, whatever they weigh.
std::vector<double> RowsPresent(std::span<const double> weights);

// The cells, with each spelled as the label that it means (see LevelIndex), or missing if it means
// that.
Strings SpelledAsLabels(const Strings& cells, std::span<const std::string> labels, bool numeric);

// The position of `label` among sorted labels. Numeric ones match by value.
std::optional<size_t> FindLabel(std::span<const std::string> labels, bool numeric,
                                std::string_view label);

}  // namespace linserve
