#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/buffer.h"
#include "core/base/fault.h"
#include "core/base/status.h"
#include "core/data/schema.h"

namespace linserve {

// NaN is a missing cell.
struct Numbers {
  Buffer<double> values;
};

// The offset of a time that came without a zone.
inline constexpr int32_t kNoOffset = 9999;

// Cells held as 64-bit integers. Timestamps count microseconds since 1970 in UTC or, if they came
// without a zone, on their own clock.
struct Integers {
  enum class Kind { kInteger, kBoolean, kTimestamp };
  Kind kind = Kind::kInteger;
  Buffer<int64_t> values;
  Buffer<uint8_t> missing;  // one flag a row, or empty where no cell is missing

  // How timestamps came, as in the API's TimestampValues.
  Zoning zoning = Zoning::kUnspecified;
  Buffer<int32_t> offsets;  // in minutes: one a row, or empty
  std::string zone_name;
  // The zone of the model's column, once timestamps are bound to one that has a zone.
  std::shared_ptr<const TimeZone> zone;

  int32_t OffsetOf(size_t row) const {
    return !offsets.empty() ? offsets[row] : zoning == Zoning::kNone ? kNoOffset : 0;
  }
  // The time that calendar cycles read.
  int64_t LocalTime(size_t row) const { return zone ? zone->ToLocal(values[row]) : values[row]; }
};

// Each code is a position in the dictionary, or -1 for a missing cell. The dictionary may repeat a
// string or hold unused ones.
struct Strings {
  Buffer<std::string> dictionary;
  Buffer<int32_t> codes;
};

// rows x width elements, row after row, in one of the two buffers. NaN is a missing element.
struct DenseVectors {
  size_t width = 0;
  Buffer<double> doubles;
  Buffer<float> floats;
};

// Compressed sparse rows. Within a row the indices are distinct, in any order.
struct SparseVectors {
  size_t width = 0;
  Buffer<uint64_t> row_starts;  // rows + 1
  Buffer<uint32_t> indices;
  Buffer<double> values;
};

using Cells = std::variant<Numbers, Integers, Strings, DenseVectors, SparseVectors>;

struct Column {
  std::string name;
  Cells cells;
  // Set by training, to spare later readers a pass, once it knows that every number is finite: the
  // mean of the column, or of each element of its vectors.
  Buffer<double> complete_means;
  // Their deviations, where the same pass could give those to full precision.
  Buffer<double> complete_deviations;
};

// Immutable, named, typed columns of one length. Copies share their cells.
class Table {
 public:
  Table() = default;

  // Checks names, lengths, codes and sparse structure. Infinity is refused later, when a column is
  // used, so that a column which nobody needs cannot fail a call. `first_row` is the number of
  // rows that came before these in a stream, for messages.
  static absl::StatusOr<Table> Create(std::vector<Column> columns, size_t first_row = 0);

  size_t rows() const { return rows_; }
  size_t first_row() const { return first_row_; }
  // The row's number in messages, counted from 1 over the stream, or 0 if it has none.
  size_t RowNumber(size_t row) const { return numbered_ ? first_row_ + row + 1 : 0; }
  const std::vector<Column>& columns() const { return columns_; }

  // Null if there is no such column.
  const Column* Find(std::string_view name) const;

  // `count` rows from `first` on, sharing this table's cells.
  Table Slice(size_t first, size_t count) const;

  // The same rows with other columns, which the caller vouches for.
  Table WithColumns(std::vector<Column> columns) const;

  // For rows that only stand in for the user's, so that no message gives their numbers.
  Table Unnumbered() &&;

 private:
  std::vector<Column> columns_;
  // The hash of each name with its column's position, sorted. Only Create fills it.
  std::vector<std::pair<size_t, size_t>> index_;
  size_t rows_ = 0;
  size_t first_row_ = 0;
  bool numbered_ = true;
};

// The refusal "column 'x', row 3: ...".
Fault BadCell(const std::string& column, size_t row_number, std::string_view cause);

}  // namespace linserve
