#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "files/read/column_plan.h"

namespace linserve::files {

// The first cell of some kind.
struct Witness {
  int64_t line = 0;
  std::string cell;

  explicit operator bool() const { return line != 0; }
  void Note(int64_t at, std::string_view text) {
    constexpr size_t kLongest = 200;  // more than a message shows
    if (line == 0) *this = {at, std::string(text.substr(0, kLongest))};
  }
};

// What the cells of one column show about its type and spelling.
struct ColumnTally {
  // Counts a cell that is not missing.
  void Add(int64_t line, std::string_view cell);
  // For a column of levels: watches for spellings that would merge, here of a missing cell.
  void AddMissingLevel(int64_t line, std::string_view cell);
  // Returns the memory that it takes to watch this cell.
  size_t AddLevel(int64_t line, std::string_view cell);

  // The orders that fit the column's dates. Empty where the order makes no difference.
  std::vector<DateOrder> FittingOrders() const;

  // Whether the cells are a few whole numbers and ranges, such as 0, 1, 2-9 and "50 or more".
  bool HoldsRanges() const;

  int64_t cells = 0;
  int64_t numbers = 0;
  int64_t timestamps = 0;
  int64_t months = 0;  // timestamps such as 2021-01
  int64_t vectors = 0;
  int64_t unclear_numbers = 0;  // such as 1.234 and 1,234
  int64_t serial_days = 0;      // numbers that a spreadsheet would show as dates
  uint32_t vector_width = 0;    // of the first vector

  Witness decimal_point;    // only a number with a decimal point, such as 1.5 or 1,234,567
  Witness decimal_comma;    // only a number with a decimal comma
  Witness unclear_point;    // such as 1.234
  Witness unclear_comma;    // such as 1,234
  Witness leading_zero;     // such as 01234
  Witness long_integer;     // more digits than a double holds
  Witness lossy_number;     // huge, infinite, or not written plainly
  Witness same_value;       // such as 3.10, after 3.1
  Witness first_missing;    // an empty cell, or one such as NA
  Witness other_missing;    // another such spelling
  Witness ordered_date;     // a date that needs an order
  Witness unclear_date;     // a date that two orders read differently
  unsigned orders = 0b111;  // a bit each for DMY, MDY and YMD

 private:
  bool AddNumber(int64_t line, std::string_view cell);
  bool AddTimestamp(int64_t line, std::string_view cell);

  std::unordered_map<double, std::string> fractions_;  // the first spelling of each
  std::set<double> values_;                            // the first few distinct numbers
  int64_t ranges_ = 0;
};

}  // namespace linserve::files
