#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/read/chunk.h"
#include "client/cli/read/column_encoder.h"
#include "client/cli/read/column_plan.h"
#include "client/cli/read/fault_list.h"
#include "client/cli/read/input.h"
#include "client/cli/read/options.h"
#include "client/cli/read/read_ahead.h"
#include "client/cli/read/rows.h"

namespace linserve::cli {

// A file as a stream of typed chunks, in memory that does not grow with the file. Look up columns,
// call Start once, then call Next until it gives nothing.
class TableReader {
 public:
  explicit TableReader(ReadOptions options);
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  const Header& header() const { return rows_->header(); }
  // The header's names. A column without one is "column" and its position, counted from 1.
  const std::vector<std::string>& names() const { return names_; }

  // The column of exactly this name, or else the only one that differs from it in letter case or
  // Unicode form. Both fail where several match. Require also fails where none does.
  std::optional<size_t> Find(std::string_view name) const;
  size_t Require(std::string_view name) const;

  // Surveys the requested columns, which the chunks then hold in this order.
  const TablePlan& Start(std::vector<ColumnRequest> requests);
  // The next rows. `observe` sees each as text. A file without rows is a failure, and so is
  // one with cells that do not fit: the message then names every such column.
  std::optional<Chunk> Next(const std::function<void(const Row&)>& observe = nullptr);

  // The two halves of Next, for rows that an observer kept. Encode returns the bytes added.
  size_t Encode(const Row& row);
  Chunk TakeChunk(size_t rows);

  int64_t rows_read() const { return rows_read_; }
  // "FILE, line N" for a row that was read, counted from 1. Empty if that is not known.
  std::string WhereIsRow(int64_t row) const;
  std::optional<double> fraction_read() const {
    return ahead_ ? ahead_->fraction_read() : input_.fraction_read();
  }
  // What the user should know about how the file was read, since the last call.
  std::vector<std::string> TakeWarnings();

 private:
  std::optional<Row> NextRow() { return ahead_ ? ahead_->Next() : rows_->Next(); }
  void NoteTotals(const Row& row);
  void NoteLine(int64_t row, int64_t line);
  void FailOnAllFaults();
  void FinishColumns();
  void Finish();

  const ReadOptions options_;
  Input input_;
  std::unique_ptr<Rows> rows_;
  std::optional<ReadAhead> ahead_;  // of a regular file, from its survey on
  std::vector<std::string> names_;
  std::vector<std::string> folded_names_;
  EncoderContext context_;
  TablePlan plan_;
  std::vector<std::unique_ptr<ColumnEncoder>> encoders_;
  FaultList faults_;
  // Each row that is not on the line after the row before it, with its line.
  std::vector<std::pair<int64_t, int64_t>> line_jumps_;
  int64_t rows_read_ = 0;
  int64_t totals_rows_ = 0;       // rows that start with "Total"
  int64_t last_totals_line_ = 0;  // 0 unless the row just read is one
  size_t totals_position_ = 0;    // of that word
};

}  // namespace linserve::cli
