#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace linserve::files {

// Writes a table, cell after cell. A row ends with its last cell.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  virtual void Text(std::string_view text) = 0;
  // NaN is an empty cell.
  virtual void Number(double value) = 0;
  // Writes what is held back. Call it after the last row.
  virtual void Finish() = 0;
};

// The text as a cell that cannot act as a spreadsheet formula or a terminal escape.
std::string Defused(std::string_view text);

using TextSink = std::function<void(std::string_view)>;

// CSV, a line at a time. Unless it is raw, no cell can act as a spreadsheet formula or a terminal
// escape, and `warn` hears of the first that was changed for that.
std::unique_ptr<TableWriter> MakeCsvWriter(const std::vector<std::string>& header, bool raw,
                                           TextSink print, TextSink warn);

}  // namespace linserve::files
