#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/read/input.h"
#include "files/read/options.h"

namespace linserve::files {

inline constexpr size_t kMaxNameBytes = size_t{64} << 10;  // of a column

// One row as text: a cell for each of the file's columns. The cell of an absent JSON key has null
// data.
struct Row {
  int64_t line = 0;
  size_t bytes = 0;
  std::span<const std::string_view> cells;
  std::string_view text;  // if most cells lie within one text, that text
};

// What the first lines of a file tell.
struct Header {
  FileFormat format = FileFormat::kUnknown;
  std::vector<std::string> names;  // some may be empty or repeated
  int64_t line = 0;                // of the names, or 0 where no line holds them
  int64_t title_lines = 0;         // lines with text that were passed over above the names
  char delimiter = 0;
  bool zero_based = false;
};

// The rows of a file in any format. Empty rows and ignored lines are passed over.
class Rows {
 public:
  // Detects the format unless the options give it, and reads the header.
  static std::unique_ptr<Rows> Open(Input& input, const ReadOptions& options);
  virtual ~Rows() = default;

  const Header& header() const { return header_; }
  // The next row, valid until the next call. After Input::Rewind, the first row again.
  virtual std::optional<Row> Next() = 0;
  // The first empty row that was passed over although rows follow it, or 0.
  int64_t first_gap() const { return first_gap_; }
  // The line at which notes below the table begin, or 0.
  int64_t notes_line() const { return notes_line_; }

 protected:
  Header header_;
  int64_t first_gap_ = 0;
  int64_t notes_line_ = 0;
};

bool IsIgnored(int64_t line, const ReadOptions& options);
// Consumes whole lines for as long as the user asked to ignore them.
void SkipIgnoredLines(Input& input, const ReadOptions& options);
// The next line that is neither blank nor ignored, trimmed and checked to be text.
std::optional<std::string_view> NextFilledLine(Input& input, const ReadOptions& options);

// Each expects the input at its start, and leaves it there.
std::unique_ptr<Rows> OpenCsvRows(Input& input, const ReadOptions& options);
std::unique_ptr<Rows> OpenJsonRows(Input& input, const ReadOptions& options);
std::unique_ptr<Rows> OpenLibsvmRows(Input& input, const ReadOptions& options);

}  // namespace linserve::files
