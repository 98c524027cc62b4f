#pragma once

#include <cstddef>
#include <optional>

#include "core/data/levels.h"
#include "core/data/table.h"

namespace linserve {

// What a column of strings appears to hold.
enum class StringKind { kCategory, kText, kTimestamp, kIdentifier, kMostlyNumbers };

// Judges by the distinct cells and their counts alone, so neither the order of the rows nor the
// choice between a weight and a repeated row matters.
StringKind JudgeStrings(const Levels& levels);

// The first row among `levels` whose cell is neither blank nor a plain number.
std::optional<size_t> FirstOddRow(const Strings& cells, const Levels& levels);

}  // namespace linserve
