#include "core/data/binding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <absl/strings/ascii.h>

#include "core/data/conversion.h"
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
    RETURN_IF_ERROR(converter.CheckFinite(columns.back()));
  }
  return table.WithColumns(std::move(columns));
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
