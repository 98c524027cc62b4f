#include "core/data/binding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <absl/strings/ascii.h>

#include "core/data/conversion.h"
#include "core/data/rounding.h"
#include "core/data/spelling.h"

namespace linserve {
namespace {

// Levenshtein's distance, blind to the case of ASCII letters.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = absl::ascii_tolower(letter) != absl::ascii_tolower(b[j - 1]);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + change}));
    }
  }
  return row.back();
}

std::string ColumnHint(const Table& table, std::string_view name) {
  constexpr size_t kLongestCompared = 100;
  std::vector<std::string> names;
  const Column* nearest = nullptr;
  size_t least = std::min(name.size(), name.size() / 4 + 2);
  for (const Column& column : table.columns()) {
    names.push_back(column.name);
    if (std::max(name.size(), column.name.size()) > kLongestCompared) continue;
    if (const size_t distance = EditDistance(name, column.name); distance < least) {
      least = distance;
      nearest = &column;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean {}?", Quoted(nearest->name));
  return names.empty() ? "the table has no columns" : "the columns are " + QuotedList(names);
}

void WarnOfFarNumbers(const Table& inputs, const InputColumn& input, const Numbers& cells,
                      Warnings& warnings) {
  // New rows often pass the range a little, and the tails of skewed columns by many times it.
  constexpr double kRangesAway = 100;
  NumberRange range = input.range.value_or(NumberRange());
  if (!(range.most > range.least)) return;
  const auto is_far = [&range](double x) {
    const double margin = kRangesAway * (range.most - range.least);
    return x < range.least - margin || x > range.most + margin;
  };
  if (std::ranges::none_of(cells.values, is_far)) return;
  // Any caller may read the warning, so it must not give the extreme training cells away.
  range = RoundedOutward(range);
  const double* first = std::ranges::find_if(cells.values, is_far);
  if (first == cells.values.end()) return;
  const size_t row = inputs.RowNumber(first - cells.values.begin());
  const auto count = std::count_if(first, cells.values.end(), is_far);
  warnings.push_back(
      {.reason = WarningReason::kOutOfRange,
       .message = fmt::format(
           "column {} has {} far outside training's range of about {} to {}, such as {} in "
           "{}; such predictions are extrapolated",
           Quoted(input.name), count == 1 ? "1 cell" : fmt::format("{} cells", count), range.least,
           range.most, *first, RowName(row)),
       .columns = {input.name},
       .row = row});
}

bool HasTimeWithoutZone(const Integers& times) {
  for (size_t row = 0; row < times.values.size(); ++row) {
    const bool missing = !times.missing.empty() && times.missing[row] != 0;
    if (!missing && times.OffsetOf(row) == kNoOffset) return true;
  }
  return false;
}

// A model holds no zone if training's times had none, or if it is in format 1 or 2. Nothing then
// tells how times with a zone and times without one relate.
void WarnOfUnknownZone(const InputColumn& input, const Integers& times, Warnings& warnings) {
  const bool gained = input.zoning == Zoning::kNone && times.zoning == Zoning::kOffset;
  const bool lost = input.zoning == Zoning::kOffset && HasTimeWithoutZone(times);
  if (!gained && !lost) return;
  warnings.push_back(
      {WarningReason::kTimeZone,
       fmt::format("the times of column {} have {} offset from UTC, but training's had {} and the "
                   "model holds no zone, so their hours may be shifted",
                   Quoted(input.name), lost ? "no" : "an", lost ? "one" : "none"),
       {input.name},
       {{lost ? "add the offset" : "leave the offset out"},
        {lost ? "train again" : "train again with the zone named"}}});
}

}  // namespace

absl::StatusOr<const Column*> RequireColumn(const Table& table, std::string_view name,
                                            std::string_view role) {
  if (const Column* column = table.Find(name)) return column;
  return Refusal(FaultReason::kUnknownColumn, "there is no column {} ({}); {}", Quoted(name), role,
                 ColumnHint(table, name))
      .In(std::string(name));
}

absl::StatusOr<Table> BindInputs(const Table& table, const Schema& schema,
                                 std::span<const std::string> missing_markers) {
  const Converter converter(table, missing_markers);
  std::vector<Column> columns;
  columns.reserve(schema.size());
  for (const InputColumn& input : schema) {
    ASSIGN_OR_RETURN(const Column* column,
                     RequireColumn(table, input.name, "an input of the model"));
    ASSIGN_OR_RETURN(Cells cells, converter.To(input, *column));
    columns.push_back({input.name, std::move(cells)});
    if (std::holds_alternative<DenseVectors>(column->cells))
      columns.back().complete_means = column->complete_means;
    if (columns.back().complete_means.empty())
      RETURN_IF_ERROR(converter.CheckFinite(columns.back()));
  }
  return table.WithColumns(std::move(columns));
}

void WarnOfUnlikeInputs(const Table& inputs, const Schema& schema, Warnings& warnings) {
  for (size_t i = 0; i < schema.size(); ++i) {
    const Cells& cells = inputs.columns()[i].cells;
    if (const auto* numbers = std::get_if<Numbers>(&cells)) {
      WarnOfFarNumbers(inputs, schema[i], *numbers, warnings);
    } else if (const auto* times = std::get_if<Integers>(&cells)) {
      WarnOfUnknownZone(schema[i], *times, warnings);
    }
  }
}

absl::StatusOr<std::vector<double>> ReadWeights(const Table& table, const std::string& name) {
  if (name.empty()) return std::vector<double>(table.rows(), 1.0);
  ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, name, "the row weights"));
  ASSIGN_OR_RETURN(const Numbers weights, Converter(table, {}).ToNumbers(*column));
  double sum = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    const double weight = weights.values[row];
    sum += weight;
    if (weight >= 0 && std::isfinite(sum)) continue;
    return BadCell(name, table.RowNumber(row),
                   std::isnan(weight) ? "the weight is missing"
                   : weight < 0       ? fmt::format("the weight is negative ({})", weight)
                                      : "the weight is infinite, or makes the sum of weights so");
  }
  return std::vector<double>(weights.values.begin(), weights.values.end());
}

}  // namespace linserve
