#include "client/cli/read/column_tally.h"

#include <array>
#include <cmath>
#include <optional>

#include "client/cli/read/date.h"
#include "client/cli/read/vector_cell.h"

namespace linserve::cli {
namespace {

constexpr std::array kDateOrders = {DateOrder::kDmy, DateOrder::kMdy, DateOrder::kYmd};

}  // namespace

void ColumnTally::Add(int64_t line, std::string_view cell) {
  ++cells;
  if (AddNumber(line, cell)) {
    ++numbers;
  } else if (AddTimestamp(line, cell)) {
    ++timestamps;
  } else if (std::vector<double> list; AppendNumberList(cell, list)) {
    if (vectors++ == 0) vector_width = list.size();
  }
}

void ColumnTally::AddMissingLevel(int64_t line, std::string_view cell) {
  first_missing.Note(line, cell);
  if (cell != first_missing.cell) other_missing.Note(line, cell);
}

void ColumnTally::AddLevel(int64_t line, std::string_view cell) {
  constexpr size_t kMostWatched = 100'000;
  if (cell.find('.') == std::string_view::npos || fractions_.size() >= kMostWatched) return;
  const std::optional<double> value = ParsePlainNumber(cell);
  if (!value || *value == std::trunc(*value)) return;
  if (fractions_.try_emplace(*value, cell).first->second != cell) same_value.Note(line, cell);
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
  }
  if (!(std::abs(value) < 1e15) || cell.find_first_not_of("+-.,0123456789") != cell.npos) {
    lossy_number.Note(line, cell);
  }
  return true;
}

bool ColumnTally::AddTimestamp(int64_t line, std::string_view cell) {
  if (const auto time = ParseTimestamp(cell, DateOrder::kUnknown)) {
    months += time->month_only;
    return true;
  }
  unsigned fitting = 0;
  std::optional<int64_t> reading;
  for (size_t i = 0; i < kDateOrders.size(); ++i) {
    const std::optional<Timestamp> time = ParseTimestamp(cell, kDateOrders[i]);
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

}  // namespace linserve::cli
