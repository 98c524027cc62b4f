#include "server/codec/table_builder.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace linserve::server {
namespace {

bool OnlyMissingNumbers(const Cells& cells) {
  const auto* numbers = std::get_if<Numbers>(&cells);
  return numbers && std::ranges::all_of(numbers->values, [](double x) { return std::isnan(x); });
}

// Whether a builder would give these cells back as they are.
bool NeedsNoBuilder(const Cells& cells) {
  if (const auto* integers = std::get_if<Integers>(&cells)) {
    return integers->kind != Integers::Kind::kTimestamp && integers->missing.empty();
  }
  return !std::holds_alternative<Strings>(cells) && !OnlyMissingNumbers(cells);
}

std::vector<const Column*> AddressesOf(const std::vector<Column>& columns) {
  std::vector<const Column*> addresses;
  addresses.reserve(columns.size());
  for (const Column& column : columns) addresses.push_back(&column);
  return addresses;
}

}  // namespace

TableBuilder::TableBuilder(std::function<absl::Status(size_t)> reserve)
    : reserve_(std::move(reserve)) {}

absl::Status TableBuilder::Append(const Table& chunk) {
  if (chunk.rows() == 0) return absl::OkStatus();
  if (rows_ == 0) return Append(AddressesOf(chunk.columns()), chunk.rows());
  std::unordered_map<std::string_view, const Column*> unused;
  for (const Column& column : chunk.columns()) unused[column.name] = &column;
  std::vector<const Column*> ordered;
  for (const Part& part : parts_) {
    const auto found = unused.extract(part.name);
    if (found.empty()) {
      return InvalidArgument("column '{}' is absent from row {} on, but earlier rows have it",
                             part.name, rows_ + 1);
    }
    ordered.push_back(found.mapped());
  }
  if (unused.empty()) return Append(ordered, chunk.rows());
  return InvalidArgument("column '{}' appears at row {}, but earlier rows lack it",
                         unused.begin()->first, rows_ + 1);
}

absl::Status TableBuilder::Borrow(const Table& chunk) {
  if (rows_ > 0 || chunk.rows() == 0) return Append(chunk);
  for (const Column& column : chunk.columns()) {
    const Cells& cells = column.cells;
    Part& part = parts_.emplace_back(Part{.name = column.name});
    if (!NeedsNoBuilder(cells)) {
      RETURN_IF_ERROR(AppendCells(cells, chunk.rows(), &part));
      continue;
    }
    part.builder = ColumnBuilder::For(cells);
    part.borrowed = cells;
  }
  rows_ = chunk.rows();
  bytes_ = Bytes();
  return reserve_(bytes_);
}

absl::Status TableBuilder::Append(Columns columns, size_t rows) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i == parts_.size()) parts_.push_back({columns[i]->name, nullptr});
    if (const auto first = std::exchange(parts_[i].borrowed, std::nullopt)) {
      parts_[i].builder->Append(*first);
    }
    RETURN_IF_ERROR(AppendCells(columns[i]->cells, rows, &parts_[i]));
  }
  rows_ += rows;
  bytes_ = Bytes();
  return reserve_(bytes_);
}

bool TableBuilder::Matches(const Table& chunk) const {
  return Matches(AddressesOf(chunk.columns()));
}

bool TableBuilder::Matches(Columns columns) const {
  return std::ranges::equal(parts_, columns, [](const Part& part, const Column* column) {
    return part.name == column->name && (!part.builder || part.builder->Matches(column->cells) ||
                                         OnlyMissingNumbers(column->cells));
  });
}

absl::Status TableBuilder::AppendCells(const Cells& cells, size_t rows, Part* part) {
  if (OnlyMissingNumbers(cells)) {
    return part->builder ? AppendMissing(rows, part->builder.get()) : absl::OkStatus();
  }
  if (!part->builder) {
    part->builder = ColumnBuilder::For(cells);
    if (rows_ > 0) RETURN_IF_ERROR(AppendMissing(rows_, part->builder.get()));
  }
  if (part->builder->Append(cells)) return absl::OkStatus();

  // The new type may be able to hold the old one.
  const std::string before = part->builder->Describe();
  const Cells earlier = part->builder->Finish();
  part->builder = ColumnBuilder::For(cells);
  if (part->builder->Append(earlier) && part->builder->Append(cells)) return absl::OkStatus();
  return InvalidArgument("column '{}' holds {} from row {} on, but {} before; keep to one type",
                         part->name, part->builder->Describe(), rows_ + 1, before);
}

// Missing rows can take far more room than they did in the message, so this asks first.
absl::Status TableBuilder::AppendMissing(size_t rows, ColumnBuilder* builder) {
  bytes_ += rows * builder->missing_row_bytes();
  RETURN_IF_ERROR(reserve_(bytes_));
  builder->AppendMissing(rows);
  return absl::OkStatus();
}

void TableBuilder::ShowNumbers(Fingerprinter& fingerprinter) const {
  for (const Part& part : parts_) {
    if (part.builder) fingerprinter.Follow(part.name, part.builder->number_bytes());
  }
}

size_t TableBuilder::Bytes() const {
  size_t bytes = 0;
  for (const Part& part : parts_) {
    bytes += part.builder ? part.builder->bytes() : rows_ * sizeof(double);
  }
  return bytes;
}

absl::StatusOr<Table> TableBuilder::Finish(size_t first_row) {
  if (rows_ == 0) return InvalidArgument("the table is empty: it has no rows");
  std::vector<Column> columns;
  for (Part& part : std::exchange(parts_, {})) {
    if (!part.builder) {
      part.builder = ColumnBuilder::For(Numbers{});
      part.builder->AppendMissing(rows_);
    }
    columns.push_back(
        {std::move(part.name), part.borrowed ? *std::move(part.borrowed) : part.builder->Finish()});
  }
  rows_ = bytes_ = 0;
  return Table::Create(std::move(columns), first_row);
}

}  // namespace linserve::server
