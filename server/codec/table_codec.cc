#include "server/codec/table_codec.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "server/codec/repeated.h"

namespace linserve::server {
namespace {

template <typename T>
Buffer<T> ViewOf(const google::protobuf::RepeatedField<T>& field) {
  return Buffer<T>::View({field.data(), static_cast<size_t>(field.size())});
}

absl::StatusOr<Buffer<std::string>> DecodeDictionary(
    const std::string& name, const google::protobuf::RepeatedPtrField<std::string>& strings,
    const TableLimits& limits) {
  for (const std::string& cell : strings) RETURN_IF_ERROR(limits.CheckCell(name, cell));
  return Buffer<std::string>(ToVector(strings));
}

// The cells as sent, with the placeholders of missing rows still in them.
absl::StatusOr<Cells> DecodeCells(const v1::Column& column, const TableLimits& limits) {
  switch (column.values_case()) {
    case v1::Column::kNumbers:
      return Numbers{ViewOf(column.numbers().values())};
    case v1::Column::kIntegers:
      return Integers{Integers::Kind::kInteger, ViewOf(column.integers().values())};
    case v1::Column::kTimestamps:
      return Integers{.kind = Integers::Kind::kTimestamp,
                      .values = ViewOf(column.timestamps().unix_micros()),
                      .zoning = static_cast<Zoning>(column.timestamps().zoning()),
                      .offsets = ViewOf(column.timestamps().offset_minutes()),
                      .zone_name = column.timestamps().time_zone()};
    case v1::Column::kBooleans: {
      const auto& values = column.booleans().values();
      return Integers{Integers::Kind::kBoolean, std::vector<int64_t>(values.begin(), values.end())};
    }
    case v1::Column::kStrings: {
      ASSIGN_OR_RETURN(auto dictionary,
                       DecodeDictionary(column.name(), column.strings().values(), limits));
      std::vector<int32_t> codes(dictionary.size());
      std::iota(codes.begin(), codes.end(), 0);
      return Strings{std::move(dictionary), std::move(codes)};
    }
    case v1::Column::kDictionary: {
      ASSIGN_OR_RETURN(auto dictionary,
                       DecodeDictionary(column.name(), column.dictionary().values(), limits));
      return Strings{std::move(dictionary), ViewOf(column.dictionary().codes())};
    }
    case v1::Column::kDenseVectors: {
      const v1::DenseVectors& dense = column.dense_vectors();
      return DenseVectors{dense.width(), ViewOf(dense.doubles()), ViewOf(dense.floats())};
    }
    case v1::Column::kSparseVectors: {
      const v1::SparseVectors& sparse = column.sparse_vectors();
      std::vector<uint64_t> starts(sparse.row_starts().begin(), sparse.row_starts().end());
      if (starts.empty()) starts.push_back(0);
      return SparseVectors{sparse.width(), std::move(starts), ViewOf(sparse.indices()),
                           ViewOf(sparse.values())};
    }
    case v1::Column::VALUES_NOT_SET:
      break;
  }
  return InvalidArgument("column '{}' has no values, or values of a kind unknown to this server",
                         column.name());
}

// The cells of a column whose message has left them out.
absl::StatusOr<Cells> WithLentArrays(Cells cells, const std::vector<LentArray>& arrays) {
  if (arrays.size() != (std::holds_alternative<SparseVectors>(cells) ? 3 : 1)) {
    return InvalidArgument("a column cannot be made of {} lent arrays", arrays.size());
  }
  const LentArray& last = arrays.back();
  if (auto* numbers = std::get_if<Numbers>(&cells)) numbers->values = last.As<double>();
  if (auto* integers = std::get_if<Integers>(&cells)) integers->values = last.As<int64_t>();
  if (auto* strings = std::get_if<Strings>(&cells)) strings->codes = last.As<int32_t>();
  if (auto* dense = std::get_if<DenseVectors>(&cells)) {
    *dense = {dense->width, last.As<double>(), last.As<float>()};
  }
  if (auto* sparse = std::get_if<SparseVectors>(&cells)) {
    *sparse = {sparse->width, arrays[0].As<uint64_t>(), arrays[1].As<uint32_t>(),
               last.As<double>()};
  }
  return cells;
}

using RowFlags = std::vector<uint8_t>;

// A copy in which the `width` elements of each flagged row are `blank`.
template <typename T>
Buffer<T> Blanked(const Buffer<T>& values, const RowFlags& rows, size_t width, T blank) {
  if (values.empty()) return values;
  std::vector<T> copy(values.begin(), values.end());
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row]) std::fill_n(copy.begin() + row * width, width, blank);
  }
  return copy;
}

Cells WithMissing(const Numbers& cells, const RowFlags& missing) {
  return Numbers{Blanked(cells.values, missing, 1, std::numeric_limits<double>::quiet_NaN())};
}

Cells WithMissing(Integers cells, const RowFlags& missing) {
  cells.values = Blanked<int64_t>(cells.values, missing, 1, 0);
  cells.missing = missing;
  return cells;
}

Cells WithMissing(const Strings& cells, const RowFlags& missing) {
  return Strings{cells.dictionary, Blanked<int32_t>(cells.codes, missing, 1, -1)};
}

Cells WithMissing(const DenseVectors& cells, const RowFlags& missing) {
  return DenseVectors{
      cells.width,
      Blanked(cells.doubles, missing, cells.width, std::numeric_limits<double>::quiet_NaN()),
      Blanked(cells.floats, missing, cells.width, std::numeric_limits<float>::quiet_NaN())};
}

Cells WithMissing(const SparseVectors& cells, const RowFlags& missing) {
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> indices;
  std::vector<double> values;
  for (size_t row = 0; row < missing.size(); ++row) {
    const size_t first = cells.row_starts[row];
    const size_t end = missing[row] ? first : cells.row_starts[row + 1];
    indices.insert(indices.end(), cells.indices.begin() + first, cells.indices.begin() + end);
    values.insert(values.end(), cells.values.begin() + first, cells.values.begin() + end);
    starts.push_back(values.size());
  }
  return SparseVectors{cells.width, std::move(starts), std::move(indices), std::move(values)};
}

absl::StatusOr<RowFlags> MissingRows(const v1::Column& column, size_t rows) {
  RowFlags missing(rows);
  for (const uint32_t row : column.missing_rows()) {
    if (row >= rows) {
      return InvalidArgument(
          "column '{}' lists {} in missing_rows, but its message has {} rows, counted from 0",
          column.name(), row, rows);
    }
    missing[row] = 1;
  }
  return missing;
}

// Runs after the table's own checks, which make its cells safe to walk.
absl::StatusOr<Table> MarkMissingRows(const v1::Table& message, const Table& table) {
  std::vector<Column> columns = table.columns();
  for (int i = 0; i < message.columns_size(); ++i) {
    if (message.columns(i).missing_rows().empty()) continue;
    ASSIGN_OR_RETURN(const RowFlags missing, MissingRows(message.columns(i), table.rows()));
    columns[i].cells = std::visit([&](const auto& cells) { return WithMissing(cells, missing); },
                                  columns[i].cells);
  }
  return Table::Create(std::move(columns), table.first_row());
}

void EncodeCells(const Numbers& cells, v1::Column& column) {
  Fill(cells.values, column.mutable_numbers()->mutable_values());
}

void EncodeCells(const Integers& cells, v1::Column& column) {
  for (size_t row = 0; row < cells.missing.size(); ++row) {
    if (cells.missing[row]) column.add_missing_rows(row);
  }
  if (cells.kind == Integers::Kind::kInteger) {
    Fill(cells.values, column.mutable_integers()->mutable_values());
  } else if (cells.kind == Integers::Kind::kBoolean) {
    for (const int64_t value : cells.values) column.mutable_booleans()->add_values(value != 0);
  } else {
    v1::TimestampValues& times = *column.mutable_timestamps();
    Fill(cells.values, times.mutable_unix_micros());
    Fill(cells.offsets, times.mutable_offset_minutes());
    times.set_zoning(static_cast<v1::Zoning>(cells.zoning));
    times.set_time_zone(cells.zone_name);
  }
}

// Only the strings in use are written, so that none outlives its rows.
void EncodeCells(const Strings& cells, v1::Column& column) {
  v1::DictionaryValues& strings = *column.mutable_dictionary();
  std::vector<int32_t> own_codes(cells.dictionary.size(), -1);
  for (const int32_t code : cells.codes) {
    if (code >= 0 && own_codes[code] < 0) {
      own_codes[code] = strings.values_size();
      strings.add_values(cells.dictionary[code]);
    }
    strings.add_codes(code < 0 ? -1 : own_codes[code]);
  }
}

void EncodeCells(const DenseVectors& cells, v1::Column& column) {
  v1::DenseVectors& dense = *column.mutable_dense_vectors();
  dense.set_width(cells.width);
  Fill(cells.doubles, dense.mutable_doubles());
  Fill(cells.floats, dense.mutable_floats());
}

void EncodeCells(const SparseVectors& cells, v1::Column& column) {
  v1::SparseVectors& sparse = *column.mutable_sparse_vectors();
  sparse.set_width(cells.width);
  const size_t first = cells.row_starts[0];
  const size_t entries = cells.row_starts[cells.row_starts.size() - 1] - first;
  for (const uint64_t start : cells.row_starts) sparse.add_row_starts(start - first);
  Fill(cells.indices.Slice(first, entries), sparse.mutable_indices());
  Fill(cells.values.Slice(first, entries), sparse.mutable_values());
}

}  // namespace

void EncodeTable(const Table& table, v1::Table* message) {
  for (const Column& column : table.columns()) {
    v1::Column& encoded = *message->add_columns();
    encoded.set_name(column.name);
    std::visit([&](const auto& cells) { EncodeCells(cells, encoded); }, column.cells);
  }
}

absl::StatusOr<Table> DecodeTable(const v1::Table& message, const TableLimits& limits,
                                  size_t first_row, const Schema* needed, const LentArrays& lent) {
  RETURN_IF_ERROR(limits.CheckColumns(message.columns_size()));
  std::vector<Column> columns;
  columns.reserve(message.columns_size());
  bool has_missing_rows = false;
  for (const v1::Column& column : message.columns()) {
    absl::StatusOr<Cells> decoded = DecodeCells(column, limits);
    if (!decoded.ok() && needed != nullptr &&
        std::ranges::count(*needed, column.name(), &InputColumn::name) == 0) {
      decoded = DecodeCells(column, {.cell_bytes = SIZE_MAX});
    }
    ASSIGN_OR_RETURN(Cells cells, std::move(decoded));
    if (!lent.empty()) {
      ASSIGN_OR_RETURN(cells, WithLentArrays(std::move(cells), lent.at(columns.size())));
    }
    columns.push_back({column.name(), std::move(cells)});
    has_missing_rows |= !column.missing_rows().empty();
  }
  absl::StatusOr<Table> table = Table::Create(std::move(columns), first_row);
  if (!table.ok() || !has_missing_rows) return table;
  return MarkMissingRows(message, *table);
}

absl::Status AppendWordVectors(const v1::WordVectorChunk& chunk, WordVectors* vectors) {
  if (chunk.words().empty() && chunk.values().empty()) return absl::OkStatus();
  if (!vectors->words.empty() && chunk.dimension() != vectors->dimension) {
    return InvalidArgument("word_vectors has dimension {} here and {} earlier in the stream",
                           chunk.dimension(), vectors->dimension);
  }
  const uint64_t expected = uint64_t{chunk.dimension()} * chunk.words_size();
  if (expected != static_cast<uint64_t>(chunk.values_size())) {
    return InvalidArgument("word_vectors has {} values, but {} words of dimension {} need {}",
                           chunk.values_size(), chunk.words_size(), chunk.dimension(), expected);
  }
  vectors->dimension = chunk.dimension();
  vectors->words.insert(vectors->words.end(), chunk.words().begin(), chunk.words().end());
  vectors->values.insert(vectors->values.end(), chunk.values().begin(), chunk.values().end());
  return absl::OkStatus();
}

}  // namespace linserve::server
