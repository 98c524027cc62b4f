#include "server/codec/rows_codec.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/data/binding.h"

namespace linserve::server {
namespace {

using google::protobuf::Value;

constexpr double kMissingNumber = std::numeric_limits<double>::quiet_NaN();
// A null costs two bytes to send and a whole row to hold, so the product needs its own bound.
constexpr size_t kMostListElements = size_t{1} << 25;

bool IsNull(const Value& cell) { return cell.kind_case() == Value::kNullValue; }

// The cells of one key, one a row.
struct JsonColumn {
  std::string name;
  size_t first_row = 0;
  std::vector<const Value*> cells;

  const Value* First(Value::KindCase kind) const {
    const auto found = std::ranges::find(cells, kind, &Value::kind_case);
    return found == cells.end() ? nullptr : *found;
  }

  absl::Status Refuse(size_t row, std::string_view problem) const {
    return InvalidArgument("column '{}', row {}: {}", name, first_row + row + 1, problem);
  }
};

absl::StatusOr<JsonColumn> Gather(const google::protobuf::ListValue& rows, const std::string& name,
                                  size_t first_row) {
  JsonColumn column{name, first_row};
  column.cells.reserve(rows.values_size());
  for (const Value& row : rows.values()) {
    const auto& fields = row.struct_value().fields();
    const auto found = fields.find(name);
    if (found == fields.end() || found->second.kind_case() == Value::KIND_NOT_SET) {
      return column.Refuse(column.cells.size(), "the key is absent; send null for a missing cell");
    }
    if (found->second.has_struct_value()) {
      return column.Refuse(column.cells.size(),
                           "a cell is a number, string, boolean, list or null, not an object");
    }
    column.cells.push_back(&found->second);
  }
  return column;
}

absl::StatusOr<Cells> JsonVectors(const JsonColumn& column, size_t width) {
  if (width > kMostListElements / column.cells.size()) {
    return ResourceExhausted(
        "column '{}' has {} rows of {} elements, and JSON rows may hold {}; send it as a table",
        column.name, column.cells.size(), width, kMostListElements);
  }
  std::vector<double> values(column.cells.size() * width, kMissingNumber);
  for (size_t row = 0; row < column.cells.size(); ++row) {
    const Value& cell = *column.cells[row];
    if (IsNull(cell)) continue;
    if (!cell.has_list_value())
      return column.Refuse(row, "other rows hold lists, and this does not");
    const auto& elements = cell.list_value().values();
    if (static_cast<size_t>(elements.size()) != width) {
      return column.Refuse(row, fmt::format("the list has {} elements, and the first has {}",
                                            elements.size(), width));
    }
    for (size_t i = 0; i < width; ++i) {
      if (IsNull(elements[i])) continue;
      if (!elements[i].has_number_value()) return column.Refuse(row, "a list holds only numbers");
      values[row * width + i] = elements[i].number_value();
    }
  }
  return DenseVectors{width, std::move(values)};
}

// Numbers among strings, as in [1.5, "NA"], are spelled out for the typing rules to judge.
absl::StatusOr<Cells> JsonStrings(const JsonColumn& column, const TableLimits& limits) {
  std::vector<std::string> dictionary;
  std::vector<int32_t> codes;
  for (const Value* cell : column.cells) {
    codes.push_back(IsNull(*cell) ? -1 : static_cast<int32_t>(dictionary.size()));
    if (cell->has_string_value()) {
      RETURN_IF_ERROR(limits.CheckCell(column.name, cell->string_value()));
      dictionary.push_back(cell->string_value());
    } else if (cell->has_number_value()) {
      dictionary.push_back(fmt::to_string(cell->number_value()));
    } else if (cell->has_bool_value()) {
      dictionary.emplace_back(cell->bool_value() ? "true" : "false");
    }
  }
  return Strings{std::move(dictionary), std::move(codes)};
}

absl::StatusOr<Cells> JsonBooleans(const JsonColumn& column) {
  std::vector<int64_t> values;
  std::vector<uint8_t> missing;
  for (const Value* cell : column.cells) {
    if (cell->has_number_value()) {
      return column.Refuse(values.size(), "this is a number, and other rows hold booleans");
    }
    values.push_back(cell->bool_value());
    missing.push_back(IsNull(*cell));
  }
  if (column.First(Value::kNullValue) == nullptr) missing.clear();
  return Integers{Integers::Kind::kBoolean, std::move(values), std::move(missing)};
}

Cells JsonNumbers(const JsonColumn& column) {
  std::vector<double> values;
  values.reserve(column.cells.size());
  for (const Value* cell : column.cells) {
    values.push_back(IsNull(*cell) ? kMissingNumber : cell->number_value());
  }
  return Numbers{std::move(values)};
}

absl::StatusOr<Cells> JsonNulls(const JsonColumn& column, const InputColumn& input) {
  const size_t rows = column.cells.size();
  switch (input.type) {
    case ColumnType::kCategory:
    case ColumnType::kText:
      return Strings{{}, std::vector<int32_t>(rows, -1)};
    case ColumnType::kTimestamp:
      return Integers{Integers::Kind::kTimestamp, std::vector<int64_t>(rows),
                      std::vector<uint8_t>(rows, 1)};
    case ColumnType::kVector:
      if (input.sparse) return SparseVectors{input.width, std::vector<uint64_t>(rows + 1)};
      return JsonVectors(column, input.width);
    default:
      return JsonNumbers(column);
  }
}

absl::StatusOr<Cells> JsonCells(const JsonColumn& column, const InputColumn* input,
                                const TableLimits& limits) {
  if (const Value* list = column.First(Value::kListValue)) {
    return JsonVectors(column, list->list_value().values_size());
  }
  if (column.First(Value::kStringValue)) return JsonStrings(column, limits);
  if (column.First(Value::kBoolValue)) return JsonBooleans(column);
  if (input && !column.First(Value::kNumberValue)) return JsonNulls(column, *input);
  return JsonNumbers(column);
}

// Every key of any row, with its entry in `needed` or null.
using RowKeys = std::map<std::string_view, const InputColumn*>;

absl::StatusOr<RowKeys> KeysOf(const google::protobuf::ListValue& rows, const TableLimits& limits,
                               size_t first_row, const Schema* needed) {
  RowKeys keys;
  for (int row = 0; row < rows.values_size(); ++row) {
    const auto& fields = rows.values(row).struct_value().fields();
    if (fields.empty()) {
      return InvalidArgument("row {} is not a JSON object with a key for each column",
                             first_row + row + 1);
    }
    for (const auto& field : fields) keys.try_emplace(field.first);
    RETURN_IF_ERROR(limits.CheckColumns(keys.size()));
  }
  if (needed == nullptr) return keys;
  for (const InputColumn& input : *needed) {
    if (const auto key = keys.find(input.name); key != keys.end()) key->second = &input;
  }
  return keys;
}

}  // namespace

absl::StatusOr<Table> DecodeRows(const google::protobuf::ListValue& rows, const TableLimits& limits,
                                 size_t first_row, const Schema* needed, const Schema& optional) {
  ASSIGN_OR_RETURN(const RowKeys keys, KeysOf(rows, limits, first_row, needed));
  // Columns that are not needed keep their names, so that an error can point to a misspelt one.
  const Numbers unread{std::vector<double>(rows.values_size(), kMissingNumber)};
  std::vector<Column> columns;
  for (const auto& [key, input] : keys) {
    const std::string name(key);
    const bool required = needed == nullptr || input != nullptr;
    if (!required && std::ranges::count(optional, name, &InputColumn::name) == 0) {
      columns.push_back({name, unread});
      continue;
    }
    const absl::StatusOr<JsonColumn> gathered = Gather(rows, name, first_row);
    absl::StatusOr<Cells> cells =
        gathered.ok() ? JsonCells(*gathered, input, limits) : gathered.status();
    if (required) RETURN_IF_ERROR(cells.status());
    if (cells.ok()) columns.push_back({name, *std::move(cells)});
  }
  return Table::Create(std::move(columns), first_row);
}

absl::StatusOr<Table> InColumnOrder(const Table& table, std::span<const std::string> names) {
  if (names.size() != table.columns().size()) {
    return InvalidArgument("column_order has {} names, but the rows have {} keys", names.size(),
                           table.columns().size());
  }
  std::vector<Column> columns;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, name, "in column_order"));
    columns.push_back(*column);
  }
  return Table::Create(std::move(columns), table.first_row());
}

}  // namespace linserve::server
