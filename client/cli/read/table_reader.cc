#include "client/cli/read/table_reader.h"

#include <algorithm>
#include <utility>

#include "client/cli/failure.h"
#include "client/cli/read/survey.h"
#include "client/cli/text/names.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

constexpr size_t kMostLineJumps = 100'000;

std::vector<size_t> PositionsOf(std::string_view name, const std::vector<std::string>& names) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) positions.push_back(i);
  }
  return positions;
}

bool SaysTotal(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  constexpr std::string_view kWords[] = {"total", "totals", "grand total", "subtotal", "sum"};
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return std::ranges::equal(cell, word, [](char a, char b) { return (a | 0x20) == b; });
  });
}

}  // namespace

TableReader::TableReader(ReadOptions options)
    : options_(std::move(options)),
      input_(options_.path, options_.encoding, options_.block_bytes),
      rows_(Rows::Open(input_, options_)),
      context_{input_, MissingMarkers(options_.missing_markers), header().zero_based} {
  for (const std::string& name : header().names) {
    names_.push_back(name.empty() ? fmt::format("column{}", names_.size() + 1) : Composed(name));
    folded_names_.push_back(Folded(names_.back()));
  }
}

std::optional<size_t> TableReader::Find(std::string_view name) const {
  std::vector<size_t> matches = PositionsOf(Composed(Trim(name)), names_);
  if (matches.empty()) matches = PositionsOf(Folded(Trim(name)), folded_names_);
  if (matches.empty()) return std::nullopt;
  if (matches.size() > 1) {
    Fail("{}: columns {} ({}) and {} ({}) both match the name {}. Rename one of them.",
         header().line == 0 ? input_.name() : input_.Where(header().line), matches[0] + 1,
         Quoted(names_[matches[0]]), matches[1] + 1, Quoted(names_[matches[1]]), Quoted(name));
  }
  return matches.front();
}

size_t TableReader::Require(std::string_view name) const {
  if (const std::optional<size_t> position = Find(name)) return *position;
  const std::string suggestion = Suggestion(name, names_);
  if (header().line == 0) {
    Fail("{} has no column {}.{}\n  Its columns are {}.", input_.name(), Quoted(name), suggestion,
         QuotedList(names_));
  }
  const auto is_found = [&](const std::string& sought) { return Find(sought).has_value(); };
  const bool is_header =
      !suggestion.empty() || std::ranges::any_of(options_.sought_names, is_found);
  Fail("{} has no column {}.{}\n  Its header, line {}, holds {}.{}", input_.name(), Quoted(name),
       suggestion, header().line, QuotedList(names_),
       is_header ? ""
                 : "\n  If the file has no header, pass --columns NAME,NAME,... or --no-header."
                   "\n  If the header comes later, pass --ignore-lines for the lines above it.");
}

const TablePlan& TableReader::Start(std::vector<ColumnRequest> requests) {
  plan_ = Survey(input_, *rows_, options_, std::move(requests));
  input_.StopReplaying();
  context_.warnings = plan_.warnings;
  for (const std::string& fault : plan_.faults) faults_.Add(fault);
  if (header().title_lines > 0) {
    context_.warnings.push_back(
        fmt::format("{} is taken as the header, and what is above it as a "
                    "title.",
                    input_.Where(header().line)));
  }
  for (const ColumnPlan& column : plan_.columns) {
    encoders_.push_back(ColumnEncoder::Make(column, context_));
  }
  if (input_.fraction_read()) ahead_.emplace(*rows_, input_);
  return plan_;
}

size_t TableReader::Encode(const Row& row) {
  size_t bytes = 0;
  for (size_t i = 0; i < encoders_.size(); ++i) {
    const ColumnRequest& request = plan_.columns[i].request;
    const std::string_view cell = row.cells[request.position];
    if (cell.data() == nullptr && !options_.allow_absent_keys && request.want != Want::kNothing) {
      Fail(
          "{}: the key {} is absent, which may mean zero or missing. Pass --allow-absent to read "
          "absent keys as missing.",
          input_.Where(row.line), Quoted(request.name));
    }
    if (!faults_.empty() && faults_.IsSettled(request.name)) continue;
    try {
      bytes += encoders_[i]->Add(row.line, cell);
    } catch (const Failure& failure) {
      faults_.AddCell(request.name, cell, failure.what());
    }
  }
  return bytes;
}

void TableReader::NoteTotals(const Row& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string_view::empty);
  last_totals_line_ = first != row.cells.end() && SaysTotal(*first) ? row.line : 0;
  totals_position_ = first - row.cells.begin();
  totals_rows_ += last_totals_line_ != 0;
}

std::optional<Chunk> TableReader::Next(const std::function<void(const Row&)>& observe) {
  size_t rows = 0;
  // Cells that are not sent count too, since an observer may keep them.
  for (size_t bytes = 0; bytes < options_.block_bytes; ++rows) {
    const std::optional<Row> row = NextRow();
    if (!row) break;
    bytes += std::max(Encode(*row), row->bytes / 2 + 1);
    if (!faults_.empty()) FailOnAllFaults();
    NoteTotals(*row);
    NoteLine(rows_read_ + static_cast<int64_t>(rows) + 1, row->line);
    if (observe) observe(*row);
  }
  if (rows == 0) {
    Finish();
    return std::nullopt;
  }
  rows_read_ += static_cast<int64_t>(rows);
  return TakeChunk(rows);
}

void TableReader::NoteLine(int64_t row, int64_t line) {
  const bool follows =
      !line_jumps_.empty() && line - row == line_jumps_.back().second - line_jumps_.back().first;
  if (!follows && line_jumps_.size() < kMostLineJumps) line_jumps_.emplace_back(row, line);
}

std::string TableReader::WhereIsRow(int64_t row) const {
  auto jump = std::ranges::upper_bound(line_jumps_, std::pair(row, INT64_MAX));
  if (jump == line_jumps_.begin() || jump - line_jumps_.begin() == kMostLineJumps) return "";
  --jump;
  return input_.Where(jump->second + row - jump->first);
}

// Reads on, for a second or so at most, to find what else the user would be refused for.
void TableReader::FailOnAllFaults() {
  constexpr size_t kMostBytes = size_t{64} << 20;
  try {
    for (size_t bytes = 0, held = 0; bytes < kMostBytes;) {
      const std::optional<Row> row = NextRow();
      if (!row) break;
      Encode(*row);
      bytes += row->bytes;
      if ((held += row->bytes) < options_.block_bytes) continue;
      TakeChunk(0);
      held = 0;
    }
  } catch (const Failure& failure) {
    faults_.Add(failure.what());
  }
  FinishColumns();
}

void TableReader::FinishColumns() {
  for (const auto& encoder : encoders_) {
    try {
      encoder->Finish();
    } catch (const Failure& failure) {
      faults_.Add(failure.what());
    }
  }
  if (faults_.empty()) return;
  for (const auto& encoder : encoders_) {
    if (std::string refusal = encoder->ExpectedRefusal(); !refusal.empty())
      faults_.Add(std::move(refusal));
  }
  faults_.FailIfAny();
}

Chunk TableReader::TakeChunk(size_t rows) {
  Chunk chunk{.rows = rows};
  for (const auto& encoder : encoders_) {
    ChunkColumn column = encoder->Take();
    if (column.kind != CellKind::kEmpty) chunk.columns.push_back(std::move(column));
  }
  return chunk;
}

void TableReader::Finish() {
  if (rows_read_ == 0) Fail("{} has no rows of data", input_.name());
  FinishColumns();
  if (options_.empty_rows == EmptyRows::kWarn && rows_->first_gap() != 0) {
    context_.warnings.push_back(
        fmt::format("{} has only empty cells and gets no prediction, so later ones move up. Pass "
                    "--keep-empty-rows to score such rows.",
                    input_.Where(rows_->first_gap())));
  }
  if (last_totals_line_ == 0 || totals_rows_ > 1 || header().format != FileFormat::kCsv) return;
  const std::string advice =
      fmt::format("{} looks like a row of totals. Pass --ignore-lines {} to leave it out",
                  input_.Where(last_totals_line_), last_totals_line_);
  for (const ColumnPlan& column : plan_.columns) {
    if (column.request.position != totals_position_ || !column.request.inferred) continue;
    Fail("{}, or --categorical {} to keep it.", advice, ShellWord(column.request.name));
  }
  context_.warnings.push_back(advice + '.');
}

std::vector<std::string> TableReader::TakeWarnings() {
  return std::exchange(context_.warnings, {});
}

}  // namespace linserve::cli
