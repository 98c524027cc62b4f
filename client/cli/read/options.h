#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace linserve::cli {

enum class FileFormat { kUnknown, kCsv, kJsonLines, kLibsvm };
enum class DecimalMark { kUnknown, kPoint, kComma };
enum class DateOrder { kUnknown, kDmy, kMdy, kYmd };
// What becomes of a CSV row whose cells are all empty. A blank line is such a row only in a table
// of one column.
enum class EmptyRows { kSkip, kWarn, kKeep };

// Lines of a file, counted from 1, both ends included.
struct LineRange {
  int64_t first = 0;
  int64_t last = 0;
};

// How to read a file. What is unset here, the file itself must settle.
struct ReadOptions {
  std::string path;      // "-" is standard input
  std::string encoding;  // a name that iconv knows, or empty for UTF-8
  FileFormat format = FileFormat::kUnknown;
  std::vector<LineRange> ignored_lines;

  // CSV.
  char delimiter = 0;
  bool literal_quotes = false;
  bool backslash_escapes = false;
  EmptyRows empty_rows = EmptyRows::kSkip;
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
  DecimalMark decimal_mark = DecimalMark::kUnknown;
  DateOrder date_order = DateOrder::kUnknown;
  int years_from = 0;  // the first of the hundred years that two digits stand for, or 0 for 1969
  DecimalMark trained_decimal_mark = DecimalMark::kUnknown;
  DateOrder trained_date_order = DateOrder::kUnknown;

  // The size of one read, of one chunk, and of the sample that layout and types are taken from.
  size_t block_bytes = size_t{1} << 20;
};

}  // namespace linserve::cli
