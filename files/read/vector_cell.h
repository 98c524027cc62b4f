#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace linserve::files {

// Removes the next run of characters other than spaces and tabs from `text`, and returns it.
std::string_view TakeWord(std::string_view& text);

struct SparseEntry {
  uint32_t index;
  double value;
};

// Reads "3:0.5".
std::optional<SparseEntry> ParseSparseEntry(std::string_view word);

// Appends the numbers of "[1, 2.5, NaN]". False, with nothing appended, for any other text.
bool AppendNumberList(std::string_view cell, std::vector<double>& numbers);

}  // namespace linserve::files
