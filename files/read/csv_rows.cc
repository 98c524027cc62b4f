#include <algorithm>

#include "files/read/csv_layout.h"
#include "files/read/csv_notes.h"
#include "files/read/rows.h"
#include "files/text/failure.h"

namespace linserve::files {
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
    notes_.emplace(needed_cells_, header_.names.size());
  }

  std::optional<Row> Next() override {
    while (input_.line() < first_line_ && input_.NextLine()) {
    }
    int64_t gap = 0;
    while (const int64_t line = NextRecord()) {
      if (line == header_.line) continue;
      if (IsEmptyRow()) {
        if (record_.cells().size() < needed_cells_) continue;
        if (gap == 0) gap = line;
        if (options_.empty_rows != EmptyRows::kKeep) continue;
      }
      if (first_gap_ == 0) first_gap_ = gap;
      if (record_.cells().size() != header_.names.size()) FitToHeader(line);
      if (notes_) notes_->See(record_.cells());
      return Row{line, record_.bytes(), record_.cells(), input_.just_consumed(record_.bytes())};
    }
    return std::nullopt;
  }

 private:
  // Notes are looked for once, when little of the file is left.
  int64_t NextRecord() {
    if (notes_ && input_.line() > header_.line) {
      const size_t little = std::min(NoteFinder::kMaxBytes, options_.block_bytes);
      while (input_.window().size() <= little && input_.Extend()) {
      }
      if (input_.window().size() <= little) {
        notes_line_ = notes_->Find(input_.window(), input_.line(), dialect_, options_);
        notes_.reset();
      }
    }
    if (notes_line_ != 0) {
      SkipIgnoredLines(input_, options_);
      if (input_.line() >= notes_line_) return 0;
    }
    return NextCsvRecord(input_, options_, dialect_, record_);
  }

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
      Fail(Flaw("{}: this row has {} cell{}, but the table has {} column{}", input_.Where(line),
                found, found == 1 ? "" : "s", needed_cells_, needed_cells_ == 1 ? "" : "s")
               .Try("leave out a line that is not data", FileOption("ignore_lines"),
                    std::to_string(line))
               .Try("name the separator if cells are split wrongly", FileOption("delimiter")));
    }
    cells.resize(header_.names.size(), "");
  }

  Input& input_;
  const ReadOptions& options_;
  CsvDialect dialect_;
  CsvRecord record_;
  std::optional<NoteFinder> notes_;
  int64_t first_line_ = 0;
  size_t needed_cells_ = 0;  // up to the last column that has a name
};

}  // namespace

std::unique_ptr<Rows> OpenCsvRows(Input& input, const ReadOptions& options) {
  return std::make_unique<CsvRows>(input, options);
}

}  // namespace linserve::files
