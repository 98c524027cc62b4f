#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "files/read/chunk.h"
#include "files/read/column_encoder.h"
#include "files/read/column_plan.h"
#include "files/read/input.h"
#include "files/read/options.h"
#include "files/read/rows.h"
#include "files/read/totals.h"

namespace linserve::files {

// A file as a stream of typed chunks, in memory that does not grow with the file. Look up columns,
// call Start once, then call Next until it gives nothing. The caller's thread splits the next rows
// into cells while another parses the last ones, so only the caller ever waits for bytes.
class TableReader {
 public:
  using Observer = std::function<void(const Row&)>;

  TableReader(Source source, ReadOptions options);
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  const Header& header() const { return rows_->header(); }
  // The header's names. A column without one is "column" and its position, counted from 1.
  const std::vector<std::string>& names() const { return names_; }

  // The column of exactly this name, or else the only one that differs from it in letter case or
  // Unicode form. Both fail where several match. Require also fails where none does.
  std::optional<size_t> Find(std::string_view name) const;
  size_t Require(std::string_view name) const;
  // Fails if the file has a column of exactly one of these names.
  void RequireAbsent(std::span<const std::string> names) const;

  // Surveys the requested columns, which the chunks then hold in this order. They also hold the
  // text of the columns at the positions `kept`.
  const TablePlan& Start(std::vector<ColumnRequest> requests, std::vector<size_t> kept = {});
  // The next rows. `observe` sees each row as text, some time before its chunk. A file without rows
  // is a failure, and so is one with cells that do not fit: its faults then name every such column.
  std::optional<Chunk> Next(const Observer& observe = nullptr);

  // For rows that an observer kept, once Next has given nothing. Encode returns the bytes added.
  size_t Encode(const Row& row);
  Chunk TakeChunk(size_t rows);

  int64_t rows_read() const { return rows_read_; }
  // "FILE, line N" for a row that was read, counted from 1. Empty if that is not known.
  std::string WhereIsRow(int64_t row) const;
  std::optional<double> fraction_read() const { return input_.fraction_read(); }
  // What the user should know about how the file was read, once Next has given nothing.
  const std::vector<Fault>& warnings() const { return context_.warnings; }

 private:
  // About a chunk's rows, with their own copy of the text.
  struct Batch {
    explicit Batch(size_t bytes) : storage(new char[bytes]), memory(storage.get(), bytes) {}
    void Add(Row row);

    std::unique_ptr<char[]> storage;
    std::pmr::monotonic_buffer_resource memory;
    std::vector<Row> rows;
    size_t encoded = 0;  // of the rows
  };

  void Split(Batch& batch, const Observer& observe);
  void NoteRow(const Row& row);
  Chunk EncodeChunk(Batch& batch);
  std::optional<Chunk> NextChunk(const Observer& observe);
  void CheckTotals();
  void FailOnFaults();
  void Finish();

  const ReadOptions options_;
  Input input_;
  std::unique_ptr<Rows> rows_;
  std::vector<std::string> names_;
  std::multimap<std::string, size_t> by_name_;  // positions
  std::multimap<std::string, size_t> by_folded_name_;
  EncoderContext context_;
  TablePlan plan_;
  std::vector<size_t> kept_;
  std::vector<std::unique_ptr<ColumnEncoder>> encoders_;
  TotalsFinder totals_;
  std::vector<Fault> faults_;  // beside those of the encoders

  // Each row that is not on the line after the row before it, with its line.
  std::vector<std::pair<int64_t, int64_t>> line_jumps_;
  int64_t rows_split_ = 0;
  int64_t rows_read_ = 0;
  int64_t totals_rows_ = 0;       // rows that start with "Total"
  int64_t last_totals_line_ = 0;  // 0 unless the row just split is one
  size_t totals_position_ = 0;    // of that word

  bool split_all_ = false;
  bool refused_ = false;           // the encoders' verdict, as of the last chunk that they gave
  std::exception_ptr broken_row_;  // the failure that follows the rows split so far
  std::unique_ptr<Batch> encoding_;
  std::unique_ptr<Batch> waiting_;
  std::future<Chunk> chunk_;  // last, so that its thread ends before the rest is destroyed
};

}  // namespace linserve::files
