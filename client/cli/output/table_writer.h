#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace linserve::cli {

// Writes a table to standard output, cell after cell. A row ends with its last cell.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  virtual void Text(std::string_view text) = 0;
  // NaN is an empty cell.
  virtual void Number(double value) = 0;
  // Writes what is held back. Call it after the last row.
  virtual void Finish() = 0;
};

// Aligned columns for people, with control characters spelled out.
std::unique_ptr<TableWriter> MakeAlignedWriter(const std::vector<std::string>& header);

// CSV. Unless it is raw, no cell can act as a spreadsheet formula or a terminal escape.
std::unique_ptr<TableWriter> MakeCsvWriter(const std::vector<std::string>& header, bool raw);

// A JSON list with an object for each row, and no line end after it.
std::unique_ptr<TableWriter> MakeJsonWriter(const std::vector<std::string>& header);

// Aligned on a terminal, and CSV in a pipe or when raw.
std::unique_ptr<TableWriter> MakeTableWriter(const std::vector<std::string>& header, bool raw);

}  // namespace linserve::cli
