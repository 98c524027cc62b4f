#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/schema.h"

namespace linserve::files {

// The values are those of the API's.
enum class FileFormat { kUnknown, kCsv, kJsonLines, kLibsvm };
// What becomes of a CSV row whose cells are all empty. A blank line is such a row only in a table
// of one column.
enum class EmptyRows { kSkip, kWarn, kKeep };
// What becomes of a CSV file with a row that holds the sums of other rows.
enum class Totals { kRefuse, kWarn, kKeep };

// As a delimiter: any run of spaces and tabs. No file can part its cells by a line feed.
inline constexpr char kWhitespace = '\n';
inline constexpr std::string_view kUsualDelimiters = "\t;,|";

// Lines of a file, counted from 1, both ends included.
struct LineRange {
  int64_t first = 0;
  int64_t last = 0;
};

// How to read a file. What is unset here, the file itself must settle.
struct ReadOptions {
  std::string encoding;  // a name that iconv knows, or empty for UTF-8
  FileFormat format = FileFormat::kUnknown;
  std::vector<LineRange> ignored_lines;

  // CSV.
  char delimiter = 0;
  char trained_delimiter = 0;  // tried beside the usual ones
  bool literal_quotes = false;
  bool backslash_escapes = false;
  EmptyRows empty_rows = EmptyRows::kSkip;
  Totals totals = Totals::kRefuse;
  bool no_header = false;
  std::vector<std::string> column_names;  // for a file with no header
  std::vector<std::string> sought_names;  // names that tell the header from a title

  // JSON Lines.
  bool allow_absent_keys = false;
  bool refuse_late_keys = false;  // in training, where every key is an input

  // LIBSVM.
  bool zero_based = false;
  bool base_is_known = false;  // from a model, so an index 0 in the file does not settle it
  std::string label_name = "label";
  std::string features_name = "features";

  // Cells. The trained mark and order decide only where the file could be read either way.
  std::vector<std::string> missing_markers;
  DecimalMark decimal_mark = DecimalMark::kUnspecified;
  DateOrder date_order = DateOrder::kUnspecified;
  int years_from = 0;  // the first of the hundred years that two digits stand for, or 0 for 1969
  DecimalMark trained_decimal_mark = DecimalMark::kUnspecified;
  DateOrder trained_date_order = DateOrder::kUnspecified;

  // The size of one read, of one chunk, and of the sample that layout and types are taken from.
  size_t block_bytes = size_t{1} << 20;
};

}  // namespace linserve::files
