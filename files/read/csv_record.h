#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace linserve::files {

struct CsvDialect {
  char delimiter = ',';
  bool quotes = true;        // false: quotation marks are ordinary characters
  bool backslashes = false;  // within quotation marks, \" is a quotation mark and \\ a backslash
  size_t max_cells = SIZE_MAX;
};

// Splits off one CSV record at a time. Unlike libcsv it copies only cells that hold a doubled
// quotation mark, and it counts lines, which every message needs.
class CsvRecord {
 public:
  enum class Outcome { kComplete, kNeedsMore, kOpenQuote, kTextAfterQuote, kTooWide };

  // Parses the record at the start of `text`. `at_end` says that no more text follows.
  Outcome Parse(std::string_view text, bool at_end, CsvDialect dialect);

  // The cells, without the spaces around them. They point into the text or into this object.
  std::vector<std::string_view>& cells() { return cells_; }
  // The record's length and line breaks, with its line end.
  size_t bytes() const { return bytes_; }
  int64_t line_breaks() const { return line_breaks_; }
  // Whether any cell was in quotation marks.
  bool quoted() const { return quoted_; }

 private:
  // From just past an opening quotation mark to just past the closing one, or null.
  const char* TakeQuotedCell(const char* begin, const char* end, bool backslashes);

  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  size_t unescaped_used_ = 0;
  size_t bytes_ = 0;
  int64_t line_breaks_ = 0;
  bool quoted_ = false;
};

}  // namespace linserve::files
