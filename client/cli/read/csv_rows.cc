#include <algorithm>

#include "client/cli/failure.h"
#include "client/cli/read/csv_layout.h"
#include "client/cli/read/rows.h"

namespace linserve::cli {
namespace {

class CsvRows : public Rows {
 public:
  CsvRows(Input& input, const ReadOptions& options) : input_(input), options_(options) {
    CsvLayout layout = DetectCsvLayout(input, options);
    dialect_ = layout.dialect;
    first_line_ = layout.first_line;
    header_ = {.format = FileFormat::kCsv,
               .names = std::move(layout.first_cells),
               .line = options.no_header ? 0 : layout.first_line,
               .title_lines = layout.title_lines,
               .delimiter = dialect_.delimiter};
    if (options.no_header) std::ranges::fill(header_.names, "");
    if (!options.column_names.empty()) header_.names = options.column_names;
    needed_cells_ = header_.names.size();
    while (!options.no_header && needed_cells_ > 1 && header_.names[needed_cells_ - 1].empty()) {
      --needed_cells_;
    }
  }

  std::optional<Row> Next() override {
    while (input_.line() < first_line_ && input_.NextLine()) {
    }
    int64_t gap = 0;
    while (const int64_t line = NextCsvRecord(input_, options_, dialect_, record_)) {
      if (line == header_.line) continue;
      if (IsEmptyRow()) {
        if (record_.cells().size() < needed_cells_) continue;
        if (gap == 0) gap = line;
        if (options_.empty_rows != EmptyRows::kKeep) continue;
      }
      if (first_gap_ == 0) first_gap_ = gap;
      if (record_.cells().size() != header_.names.size()) FitToHeader(line);
      return Row{line, record_.bytes(), record_.cells()};
    }
    return std::nullopt;
  }

 private:
  bool IsEmptyRow() {
    const auto& cells = record_.cells();
    if (!std::ranges::all_of(cells, &std::string_view::empty)) return false;
    // In a file of one column, "" is how a missing cell is told from a blank line.
    return !(header_.names.size() == 1 && cells.size() == 1 && record_.quoted());
  }

  // Trailing separators may come and go. Any other difference in width is a fault.
  void FitToHeader(int64_t line) {
    auto& cells = record_.cells();
    const size_t found = cells.size();
    while (cells.size() > header_.names.size() && cells.back().empty()) cells.pop_back();
    if (cells.size() < needed_cells_ || cells.size() > header_.names.size()) {
      Fail(
          "{}: this row has {} cell{}, but the table has {} column{}. If the line is not data, "
          "pass --ignore-lines {}. If cells are split wrongly, pass --delimiter.",
          input_.Where(line), found, found == 1 ? "" : "s", needed_cells_,
          needed_cells_ == 1 ? "" : "s", line);
    }
    cells.resize(header_.names.size(), "");
  }

  Input& input_;
  const ReadOptions& options_;
  CsvDialect dialect_;
  CsvRecord record_;
  int64_t first_line_ = 0;
  size_t needed_cells_ = 0;  // up to the last column that has a name
};

}  // namespace

std::unique_ptr<Rows> OpenCsvRows(Input& input, const ReadOptions& options) {
  return std::make_unique<CsvRows>(input, options);
}

}  // namespace linserve::cli
