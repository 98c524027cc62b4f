#include "core/data/table.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/data/spelling.h"

namespace linserve {
namespace {

size_t NameHash(std::string_view name) { return std::hash<std::string_view>()(name); }

// Checks one column's cells and counts its rows.
struct RowCounter {
  const std::string& name;
  size_t first_row;

  absl::StatusOr<size_t> operator()(const Numbers& cells) const { return cells.values.size(); }

  absl::StatusOr<size_t> operator()(const Integers& cells) const {
    if (!cells.missing.empty() && cells.missing.size() != cells.values.size()) {
      return InvalidArgument("column {} has {} cells but {} missing flags", Quoted(name),
                             cells.values.size(), cells.missing.size());
    }
    if (!cells.offsets.empty() && cells.offsets.size() != cells.values.size()) {
      return InvalidArgument("column {} has {} times but {} offsets", Quoted(name),
                             cells.values.size(), cells.offsets.size());
    }
    for (size_t row = 0; row < cells.offsets.size(); ++row) {
      const int32_t minutes = cells.offsets[row];
      if (minutes == kNoOffset || (minutes > -24 * 60 && minutes < 24 * 60)) continue;
      return BadCell(name, first_row + row + 1,
                     fmt::format("an offset of {} minutes is a day or more", minutes));
    }
    return cells.values.size();
  }

  absl::StatusOr<size_t> operator()(const Strings& cells) const {
    const auto size = static_cast<int64_t>(cells.dictionary.size());
    for (size_t row = 0; row < cells.codes.size(); ++row) {
      if (cells.codes[row] < -1 || cells.codes[row] >= size) {
        return BadCell(
            name, first_row + row + 1,
            fmt::format("code {} is outside its dictionary of {} strings", cells.codes[row], size));
      }
    }
    return cells.codes.size();
  }

  absl::StatusOr<size_t> operator()(const DenseVectors& cells) const {
    if (cells.width == 0) return InvalidArgument("column {} has vectors of width 0", Quoted(name));
    if (!cells.doubles.empty() && !cells.floats.empty()) {
      return InvalidArgument("column {} has both doubles and floats: send one", Quoted(name));
    }
    const size_t size = cells.doubles.size() + cells.floats.size();
    if (size % cells.width != 0) {
      return InvalidArgument("column {} has {} elements, which is no multiple of its width, {}",
                             Quoted(name), size, cells.width);
    }
    return size / cells.width;
  }

  absl::StatusOr<size_t> operator()(const SparseVectors& cells) const {
    const Buffer<uint64_t>& starts = cells.row_starts;
    if (cells.indices.size() != cells.values.size()) {
      return InvalidArgument("column {} has {} indices but {} values", Quoted(name),
                             cells.indices.size(), cells.values.size());
    }
    if (starts.empty() || starts[0] != 0 || starts[starts.size() - 1] != cells.values.size() ||
        !std::is_sorted(starts.begin(), starts.end())) {
      return InvalidArgument("column {}: row_starts must rise from 0 to the number of entries, {}",
                             Quoted(name), cells.values.size());
    }
    for (size_t row = 0; row + 1 < starts.size(); ++row) {
      RETURN_IF_ERROR(CheckSparseRow(cells, row));
    }
    return starts.size() - 1;
  }

  absl::Status CheckSparseRow(const SparseVectors& cells, size_t row) const {
    std::span<const uint32_t> indices(cells.indices.data() + cells.row_starts[row],
                                      cells.indices.data() + cells.row_starts[row + 1]);
    std::vector<uint32_t> sorted;
    if (std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end()) {
      sorted.assign(indices.begin(), indices.end());
      std::ranges::sort(sorted);
      if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
        return BadCell(name, first_row + row + 1, fmt::format("index {} appears twice", *twice));
      }
      indices = sorted;
    }
    if (!indices.empty() && indices.back() >= cells.width) {
      return BadCell(
          name, first_row + row + 1,
          fmt::format("index {} is not below the width, {}", indices.back(), cells.width));
    }
    return absl::OkStatus();
  }
};

struct RowSlicer {
  size_t first;
  size_t count;

  template <typename T>
  Buffer<T> Rows(const Buffer<T>& buffer, size_t width = 1) const {
    return buffer.empty() ? buffer : buffer.Slice(first * width, count * width);
  }

  Cells operator()(const Numbers& cells) const { return Numbers{Rows(cells.values)}; }
  Cells operator()(Integers cells) const {
    cells.values = Rows(cells.values);
    cells.missing = Rows(cells.missing);
    cells.offsets = Rows(cells.offsets);
    return cells;
  }
  Cells operator()(const Strings& cells) const {
    return Strings{cells.dictionary, Rows(cells.codes)};
  }
  Cells operator()(const DenseVectors& cells) const {
    return DenseVectors{cells.width, Rows(cells.doubles, cells.width),
                        Rows(cells.floats, cells.width)};
  }
  Cells operator()(const SparseVectors& cells) const {
    return SparseVectors{cells.width, cells.row_starts.Slice(first, count + 1), cells.indices,
                         cells.values};
  }
};

}  // namespace

absl::StatusOr<Table> Table::Create(std::vector<Column> columns, size_t first_row) {
  Table table;
  table.first_row_ = first_row;
  table.index_.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    if (column.name.empty()) return InvalidArgument("column {} has no name", i + 1);
    ASSIGN_OR_RETURN(const size_t rows,
                     std::visit(RowCounter{column.name, first_row}, column.cells));
    if (i > 0 && rows != table.rows_) {
      return InvalidArgument("column {} has {} rows, but column {} has {}", Quoted(column.name),
                             rows, Quoted(columns[0].name), table.rows_);
    }
    table.rows_ = rows;
    table.index_.emplace_back(NameHash(column.name), i);
  }
  if (table.rows_ > std::numeric_limits<int32_t>::max()) {
    return ResourceExhausted("the table has {} rows, and the limit is {}", table.rows_,
                             std::numeric_limits<int32_t>::max());
  }
  std::ranges::sort(table.index_);
  table.columns_ = std::move(columns);
  for (size_t i = 1; i < table.index_.size(); ++i) {
    if (table.index_[i].first != table.index_[i - 1].first) continue;
    const Column& column = table.columns_[table.index_[i].second];
    if (table.Find(column.name) != &column) {
      return InvalidArgument("two columns are named {}", Quoted(column.name));
    }
  }
  return table;
}

const Column* Table::Find(std::string_view name) const {
  if (index_.empty()) {
    const auto found = std::ranges::find(columns_, name, &Column::name);
    return found == columns_.end() ? nullptr : &*found;
  }
  const size_t hash = NameHash(name);
  auto entry = std::ranges::lower_bound(index_, std::pair(hash, size_t{0}));
  for (; entry != index_.end() && entry->first == hash; ++entry) {
    if (columns_[entry->second].name == name) return &columns_[entry->second];
  }
  return nullptr;
}

Table Table::Slice(size_t first, size_t count) const {
  Table slice = *this;
  for (Column& column : slice.columns_) {
    column.cells = std::visit(RowSlicer{first, count}, column.cells);
  }
  slice.rows_ = count;
  slice.first_row_ += first;
  return slice;
}

Table Table::WithColumns(std::vector<Column> columns) const {
  Table table;
  table.columns_ = std::move(columns);
  table.rows_ = rows_;
  table.first_row_ = first_row_;
  table.numbered_ = numbered_;
  return table;
}

Table Table::Unnumbered() && {
  numbered_ = false;
  return std::move(*this);
}

Fault BadCell(const std::string& column, size_t row_number, std::string_view cause) {
  return Refusal(FaultReason::kBadCell, "column {}, {}: {}", Quoted(column), RowName(row_number),
                 cause)
      .In(column)
      .At(row_number);
}

}  // namespace linserve
