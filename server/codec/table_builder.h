#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data/table.h"
#include "server/codec/column_builder.h"
#include "server/codec/fingerprint.h"

namespace linserve::server {

// Joins the chunks of an upload into one table that owns its cells. The result does not depend on
// where the rows were cut.
//
// Chunks hold the same columns, in any order, and a column keeps its type. There are two
// exceptions: integers and numbers join as numbers, and a chunk of only missing numbers, which is
// how JSON nulls arrive, joins any type.
class TableBuilder {
 public:
  // `reserve` is told the table's size as it grows, and its error ends the upload.
  explicit TableBuilder(std::function<absl::Status(size_t bytes)> reserve);

  absl::Status Append(const Table& chunk);
  // The same for cells that outlive the table. While they are all of it, their numbers stay in
  // place.
  absl::Status Borrow(const Table& chunk);
  // Whether the chunk has the same columns in the same order and types, so that Append takes it.
  bool Matches(const Table& chunk) const;
  // The same two for some columns of a table. This Append needs them in the order of earlier ones.
  using Columns = std::span<const Column* const>;
  absl::Status Append(Columns columns, size_t rows);
  bool Matches(Columns columns) const;

  // Hashes the numbers that have been copied since the last call, which are still in cache.
  void ShowNumbers(Fingerprinter& fingerprinter) const;

  size_t bytes() const { return bytes_; }
  size_t rows() const { return rows_; }
  // Refuses a table without rows. It leaves the builder empty.
  absl::StatusOr<Table> Finish(size_t first_row = 0);

 private:
  struct Part {
    std::string name;
    std::unique_ptr<ColumnBuilder> builder;  // null while every cell is missing
    std::optional<Cells> borrowed;           // the builder is empty meanwhile
  };

  absl::Status AppendCells(const Cells& cells, size_t rows, Part* part);
  absl::Status AppendMissing(size_t rows, ColumnBuilder* builder);
  size_t Bytes() const;

  std::function<absl::Status(size_t)> reserve_;
  std::vector<Part> parts_;
  size_t rows_ = 0;
  size_t bytes_ = 0;  // as last reserved
};

}  // namespace linserve::server
