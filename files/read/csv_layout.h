#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/read/csv_record.h"
#include "files/read/input.h"
#include "files/read/options.h"

namespace linserve::files {

// How a CSV file is laid out.
struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::string> first_cells;  // the header, or without one the first row
  int64_t first_line = 0;                // where those cells are
  int64_t title_lines = 0;               // lines with text above them
};

// Reads the start of the file with each delimiter. The best layout has the most sought names in its
// header, and then the most rows as wide as the header. Leaves the input at its start.
CsvLayout DetectCsvLayout(Input& input, const ReadOptions& options);

// Reads the next record that is not ignored into `record`, and returns its first line, or 0 at the
// end of the input. Fails on broken quoting.
int64_t NextCsvRecord(Input& input, const ReadOptions& options, CsvDialect dialect,
                      CsvRecord& record);

}  // namespace linserve::files
