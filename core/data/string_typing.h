#pragma once

#include <cstddef>
#include <optional>

#include "core/data/levels.h"
#include "core/data/table.h"

namespace linserve {

// What a column of strings appears to hold.
// Words cannot be cut out of kUnspacedText, such as Thai, without a dictionary.
enum class StringKind { kCategory, kText, kUnspacedText, kTimestamp, kIdentifier, kMostlyNumbers };

// Judges by the distinct cells and their counts alone, so the order of the rows does not matter.
StringKind JudgeStrings(const Levels& levels);

// One of `levels`, such as "36.7 mm", if most cells are numbers that end in one unit. A few such
// levels, as in "36 months" and "60 months", are a category.
std::optional<std::string_view> ExampleWithUnit(const Levels& levels);

// The first row among `levels` whose cell is neither blank nor a plain number.
std::optional<size_t> FirstOddRow(const Strings& cells, const Levels& levels);

}  // namespace linserve
