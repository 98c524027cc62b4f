#include "files/read/csv_notes.h"

#include <algorithm>

#include "core/data/spelling.h"
#include "core/data/time_text.h"
#include "files/read/number.h"
#include "files/read/rows.h"

namespace linserve::files {
namespace {

using RecordCells = std::span<const std::string_view>;

// A number or a date in any convention, or a mark of a missing one.
bool IsValue(std::string_view cell) {
  return IsUsualMissing(cell) || ParseNumber(cell, {.thousands = true}) ||
         ParseNumber(cell, {.decimal_comma = true, .thousands = true}) ||
         ParseTime(cell, DateOrder::kDmy) || ParseTime(cell, DateOrder::kMdy);
}

// As "Source: the census", "* provisional", "______" and any sentence are.
bool IsProse(std::string_view cell) {
  const bool marked = cell.find_first_of("*#_-=([`") == 0 || cell.starts_with("©");
  return (marked && cell.size() > 2) || cell.ends_with(':') || cell.find(": ") != cell.npos ||
         std::ranges::count(cell, ' ') >= 3;
}

size_t FirstFilled(RecordCells cells) {
  return std::ranges::find_if_not(cells, &std::string_view::empty) - cells.begin();
}

}  // namespace

void NoteFinder::See(RecordCells row) {
  constexpr size_t kMostSeen = 1000;
  if (rows_seen_ == kMostSeen) return;
  const size_t position = FirstFilled(row);
  if (position == row.size()) return;
  const std::string_view first = row[position];
  const RecordCells later = row.subspan(position + 1);
  if (IsProse(first) || FirstFilled(later) == later.size()) ++rows_like_notes_;
  if (rows_seen_++ > 0) return;
  start_position_ = position;
  start_ = IsValue(first) ? Start::kValue : IsProse(first) ? Start::kProse : Start::kName;
  has_later_values_ = std::ranges::any_of(later, IsValue);
}

NoteFinder::Verdict NoteFinder::Judge(RecordCells cells, bool after_gap) const {
  const bool too_few = cells.size() < least_cells_;
  while (cells.back().empty()) cells = cells.first(cells.size() - 1);
  const bool fits = !too_few && cells.size() <= most_cells_;
  const size_t position = FirstFilled(cells);
  const std::string_view first = cells[position];
  if (position > start_position_ || IsValue(first)) return fits ? Verdict::kRow : Verdict::kUnclear;

  const bool prose = start_ != Start::kProse && IsProse(first);
  if (position + 1 == cells.size()) {
    // In a table of texts whose labels are still empty, every row looks like a note.
    if (fits && !after_gap && 4 * rows_like_notes_ >= rows_seen_) return Verdict::kUnclear;
    const bool phrase = start_ == Start::kName && too_few && first.find(' ') != first.npos;
    const bool word = start_ == Start::kValue && (too_few || first.size() > 2);
    return after_gap || prose || phrase || word ? Verdict::kNote : Verdict::kUnclear;
  }
  const bool values = std::ranges::any_of(cells.subspan(position + 1), IsValue);
  const int signs = int{after_gap} + int{prose} + int{has_later_values_ && !values};
  if (!fits) return prose || signs >= 2 ? Verdict::kNote : Verdict::kUnclear;
  if (start_ == Start::kValue) return signs >= 2 ? Verdict::kNote : Verdict::kUnclear;
  return values || !has_later_values_ ? Verdict::kRow : Verdict::kUnclear;
}

int64_t NoteFinder::Find(std::string_view rest, int64_t line, CsvDialect dialect,
                         const ReadOptions& options) {
  if (most_cells_ == 1) return 0;
  CsvDialect literal = dialect;
  literal.quotes = false;
  CsvRecord record;
  int64_t notes = 0;
  for (bool after_gap = false; !rest.empty(); line += record.line_breaks()) {
    // Prose keeps no rules of quoting.
    if (record.Parse(rest, true, dialect) != CsvRecord::Outcome::kComplete &&
        record.Parse(rest, true, literal) != CsvRecord::Outcome::kComplete) {
      return 0;
    }
    rest.remove_prefix(record.bytes());
    if (IsIgnored(line, options)) continue;
    const bool empty = FirstFilled(record.cells()) == record.cells().size();
    if (!empty && start_ != Start::kUnseen) {
      const Verdict verdict = Judge(record.cells(), after_gap);
      if (verdict == Verdict::kRow) notes = 0;
      if (verdict == Verdict::kNote && notes == 0) notes = line;
    }
    if (notes == 0) See(record.cells());
    after_gap = empty;
  }
  return notes;
}

}  // namespace linserve::files
