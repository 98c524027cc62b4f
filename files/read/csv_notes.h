#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "files/read/csv_record.h"
#include "files/read/options.h"

namespace linserve::files {

// Tells the notes below a table, such as its source, from its rows. A row that is cut short or has
// empty cells must not pass for one.
class NoteFinder {
 public:
  // Notes may take this much of the end of a file.
  static constexpr size_t kMaxBytes = size_t{64} << 10;

  // A row has from `least_cells` to `most_cells`, trailing empty ones aside.
  NoteFinder(size_t least_cells, size_t most_cells)
      : least_cells_(least_cells), most_cells_(most_cells) {}

  // The first rows that it sees show what rows look like.
  void See(std::span<const std::string_view> row);

  // The line at which notes begin, or 0. `rest` is the file from the start of a row in `line` on.
  int64_t Find(std::string_view rest, int64_t line, CsvDialect dialect, const ReadOptions& options);

 private:
  enum class Start { kUnseen, kValue, kName, kProse };
  enum class Verdict { kRow, kNote, kUnclear };

  Verdict Judge(std::span<const std::string_view> cells, bool after_gap) const;

  size_t least_cells_;
  size_t most_cells_;
  Start start_ = Start::kUnseen;  // of the first cell in a row that is not empty
  size_t start_position_ = 0;
  bool has_later_values_ = false;
  size_t rows_seen_ = 0;
  size_t rows_like_notes_ = 0;  // that start with prose, or have one filled cell
};

}  // namespace linserve::files
