#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace linserve::files {

// How a column spells its numbers.
struct NumberStyle {
  bool decimal_comma = false;
  bool thousands = false;  // whether the other of point and comma may part thousands
};

// The nearest double to a number as programs write it: a sign, a decimal point, an exponent, "inf"
// or "nan". One too large for a double is infinite.
std::optional<double> ParsePlainNumber(std::string_view text);

// The same for a number as spreadsheets show it: in the given style, with spaces or apostrophes
// between thousands, a currency sign, brackets for a minus, or a per cent sign, which divides by
// 100.
std::optional<double> ParseNumber(std::string_view text, NumberStyle style);

// Microseconds since 1970, from a spreadsheet's count of days, such as 45292.5. Only the years 1970
// to 2099 count, so that a year or a count of days since 1970 is not taken for one.
std::optional<int64_t> ParseSerialDay(std::string_view text);

}  // namespace linserve::files
