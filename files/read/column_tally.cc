#include "files/read/column_tally.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/data/time_text.h"
#include "files/read/vector_cell.h"

namespace linserve::files {
namespace {

constexpr std::array kDateOrders = {DateOrder::kDmy, DateOrder::kMdy, DateOrder::kYmd};

constexpr size_t kMostNumbersBesideRanges = 20;

// 2-9, 10 to 19, 3+, >5, "50 or more" and "under 5", but not 66.71K, 5 kg or 2/3. Nor <1, which
// among numbers is a limit of detection.
bool IsRange(std::string_view cell) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t first = cell.find_first_of(kDigits);
  if (first == cell.npos || cell.size() > 40) return false;
  const std::string_view before = cell.substr(0, first);
  const std::string_view after =
      cell.substr(std::min(cell.find_first_not_of(".,0123456789", first), cell.size()));
  if (after.empty()) return before.starts_with('>') || before.starts_with("≥") || before.size() > 4;
  const bool dash = after.starts_with('-') || after.starts_with("–");
  return after == "+" || std::ranges::count(after, ' ') >= 2 ||
         (dash && after.find_first_of(kDigits) != after.npos);
}

}  // namespace

void ColumnTally::Add(int64_t line, std::string_view cell) {
  ++cells;
  if (AddNumber(line, cell)) {
    if (serial_days == numbers++ && ParseSerialDay(cell)) ++serial_days;
    if (values_.size() <= kMostNumbersBesideRanges) {
      const double value = ParsePlainNumber(cell).value_or(0.5);
      if (!std::isnan(value)) values_.insert(value);
    }
  } else if (AddTimestamp(line, cell)) {
    ++timestamps;
  } else if (std::vector<double> list; AppendNumberList(cell, list)) {
    if (vectors++ == 0) vector_width = list.size();
  } else if (IsRange(cell)) {
    ++ranges_;
  }
}

bool ColumnTally::HoldsRanges() const {
  const auto whole = [](double value) { return value == std::trunc(value); };
  return ranges_ >= 2 && values_.size() <= kMostNumbersBesideRanges &&
         std::ranges::all_of(values_, whole);
}

void ColumnTally::AddMissingLevel(int64_t line, std::string_view cell) {
  first_missing.Note(line, cell);
  if (cell != first_missing.cell) other_missing.Note(line, cell);
}

size_t ColumnTally::AddLevel(int64_t line, std::string_view cell) {
  constexpr size_t kMostWatched = 100'000;
  if (cell.find('.') == std::string_view::npos || fractions_.size() >= kMostWatched) return 0;
  const std::optional<double> value = ParsePlainNumber(cell);
  if (!value || *value == std::trunc(*value)) return 0;
  const auto [known, added] = fractions_.try_emplace(*value, cell);
  if (known->second != cell) same_value.Note(line, cell);
  return added ? 80 + cell.size() : 0;
}

bool ColumnTally::AddNumber(int64_t line, std::string_view cell) {
  constexpr size_t kExactDigits = 15;
  if (cell.find_first_not_of("0123456789") == std::string_view::npos) {
    if (cell.size() > 1 && cell.front() == '0') leading_zero.Note(line, cell);
    if (cell.size() > kExactDigits) long_integer.Note(line, cell);
    return true;
  }
  const auto with_point = ParseNumber(cell, {.decimal_comma = false, .thousands = true});
  const auto with_comma = ParseNumber(cell, {.decimal_comma = true, .thousands = true});
  if (!with_point && !with_comma) return false;
  if (!with_comma) decimal_point.Note(line, cell);
  if (!with_point) decimal_comma.Note(line, cell);
  const double value = with_point.value_or(with_comma.value_or(0));
  if (with_point && with_comma && with_point != with_comma && !std::isnan(value)) {
    (cell.find('.') != std::string_view::npos ? unclear_point : unclear_comma).Note(line, cell);
    ++unclear_numbers;
  }
  if (!(std::abs(value) < 1e15) || cell.find_first_not_of("+-.,0123456789") != cell.npos) {
    lossy_number.Note(line, cell);
  }
  return true;
}

bool ColumnTally::AddTimestamp(int64_t line, std::string_view cell) {
  if (const auto time = ParseTime(cell, DateOrder::kUnspecified)) {
    months += time->month_only;
    return true;
  }
  unsigned fitting = 0;
  std::optional<int64_t> reading;
  for (size_t i = 0; i < kDateOrders.size(); ++i) {
    const std::optional<Timestamp> time = ParseTime(cell, kDateOrders[i]);
    if (!time) continue;
    fitting |= 1U << i;
    if (reading && reading != time->micros) unclear_date.Note(line, cell);
    reading = time->micros;
  }
  if (fitting == 0) return false;
  ordered_date.Note(line, cell);
  // A date that contradicts those before it is reported when the column is read.
  if ((orders & fitting) != 0) orders &= fitting;
  return true;
}

std::vector<DateOrder> ColumnTally::FittingOrders() const {
  std::vector<DateOrder> fitting;
  for (size_t i = 0; ordered_date && i < kDateOrders.size(); ++i) {
    if ((orders >> i & 1) != 0) fitting.push_back(kDateOrders[i]);
  }
  return fitting;
}

}  // namespace linserve::files
