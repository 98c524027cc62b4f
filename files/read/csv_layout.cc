#include "files/read/csv_layout.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "files/read/rows.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

constexpr size_t kComparedRecords = 100;

class QuotingFailure : public Failure {
 public:
  using Failure::Failure;
};

// What matters about a record when looking for the header.
struct RecordShape {
  int64_t line = 0;
  size_t width = 0;
  size_t span = 0;    // up to the last cell that is not empty
  size_t filled = 0;  // cells that are not empty
  size_t sought = 0;  // sought names among the cells
  bool after_gap = false;
};

// The start of a file under one dialect.
struct Trial {
  CsvDialect dialect;
  std::vector<RecordShape> records;
  std::vector<Fault> quoting_fault;  // where it broke off
  size_t header = 0;
  std::tuple<size_t, bool, size_t> score;
};

std::optional<char> DeclaredDelimiter(std::string_view line) {
  if (line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  if (line.size() < 5 || FoldedText(line.substr(0, 4)) != "sep=") return std::nullopt;
  if (line.find_first_not_of(line[4], 4) != std::string_view::npos) return std::nullopt;
  return line[4];
}

size_t CommonSpan(const std::vector<RecordShape>& records) {
  std::map<size_t, size_t> counts;
  size_t common = records.front().span;
  for (const RecordShape& record : records) ++counts[record.span];
  for (const auto& [span, count] : counts) {
    if (count > counts.at(common)) common = span;
  }
  return common;
}

// A record can be the header only if all above it are less full, or a gap sets them apart. Among
// those, sought names decide. Without any, it is the first that is about as full as the table.
size_t FindHeader(const std::vector<RecordShape>& records) {
  std::optional<size_t> named;
  size_t fullest = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const RecordShape& record = records[i];
    const bool eligible = record.filled > fullest || record.after_gap;
    fullest = std::max(fullest, record.filled);
    if (!eligible || record.sought == 0) continue;
    if (!named || std::tie(record.sought, record.span) >
                      std::tie(records[*named].sought, records[*named].span)) {
      named = i;
    }
  }
  if (named) return *named;
  const size_t span = CommonSpan(records);
  const auto header = std::ranges::find_if(records, [&](const RecordShape& record) {
    return record.span >= span && 2 * record.filled >= std::min(span, fullest);
  });
  return header == records.end() ? 0 : header - records.begin();
}

void ReadTrialRecords(Input& input, const ReadOptions& options, int64_t first_line, Trial& trial) {
  std::set<std::string> sought;
  for (const std::string& name : options.sought_names) sought.insert(FoldedText(name));
  input.Rewind();
  while (input.line() < first_line && input.NextLine()) {
  }
  CsvRecord record;
  bool after_gap = false;
  // Only tab-separated files need a long look, for quotation marks that turn out to be literal.
  const auto wants_more = [&](size_t bytes) {
    if (trial.records.size() < 2) return input.can_read_ahead();
    return bytes < options.block_bytes &&
           (trial.records.size() < kComparedRecords || trial.dialect.delimiter == '\t');
  };
  for (size_t bytes = 0; wants_more(bytes); bytes += record.bytes()) {
    RecordShape shape{.line = NextCsvRecord(input, options, trial.dialect, record),
                      .width = record.cells().size(),
                      .after_gap = after_gap};
    if (shape.line == 0) return;
    if (trial.records.size() == kComparedRecords) continue;
    std::set<std::string> found;
    for (size_t i = 0; i < shape.width; ++i) {
      if (record.cells()[i].empty()) continue;
      shape.span = i + 1;
      ++shape.filled;
      if (options.no_header || record.cells()[i].size() > kMaxNameBytes) continue;
      std::string name = FoldedText(record.cells()[i]);
      if (sought.contains(name)) found.insert(std::move(name));
    }
    shape.sought = found.size();
    after_gap = shape.filled == 0;
    if (!after_gap) trial.records.push_back(shape);
  }
}

Trial TryDialect(Input& input, const ReadOptions& options, int64_t first_line, CsvDialect dialect) {
  Trial trial{.dialect = dialect};
  try {
    ReadTrialRecords(input, options, first_line, trial);
  } catch (const QuotingFailure& failure) {
    trial.quoting_fault = failure.faults;
  } catch (const LimitFailure&) {
    // Further down, the fault may be this dialect's. If it wins, the rows will meet it again.
    if (trial.records.empty()) throw;
  }
  if (trial.records.empty()) return trial;
  if (!options.no_header) trial.header = FindHeader(trial.records);
  const RecordShape& header = trial.records[trial.header];
  const size_t width = options.column_names.empty() ? header.width : options.column_names.size();
  const size_t needed = options.column_names.empty() ? header.span : width;
  const size_t fitting = std::ranges::count_if(trial.records, [&](const RecordShape& record) {
    return record.span <= width && record.width >= needed;
  });
  const bool splits = width > 1 && 2 * fitting > trial.records.size();
  trial.score = {header.sought, splits, fitting};
  return trial;
}

Trial TryDelimiter(Input& input, const ReadOptions& options, int64_t first_line, char delimiter) {
  CsvDialect dialect{.delimiter = delimiter,
                     .quotes = !options.literal_quotes,
                     .backslashes = options.backslash_escapes,
                     .max_cells = input.source().max_columns};
  Trial quoted = TryDialect(input, options, first_line, dialect);
  if (quoted.quoting_fault.empty() || delimiter != '\t') return quoted;
  // Tab-separated files often have no quoting at all.
  dialect.quotes = false;
  Trial literal = TryDialect(input, options, first_line, dialect);
  return std::get<1>(literal.score) && literal.score >= quoted.score ? literal : quoted;
}

}  // namespace

int64_t NextCsvRecord(Input& input, const ReadOptions& options, CsvDialect dialect,
                      CsvRecord& record) {
  using Outcome = CsvRecord::Outcome;
  if (!options.ignored_lines.empty()) SkipIgnoredLines(input, options);
  if (input.window().empty() && !input.Extend()) return 0;
  Outcome outcome = record.Parse(input.window(), input.ended(), dialect);
  while (outcome == Outcome::kNeedsMore) {
    input.Extend();
    outcome = record.Parse(input.window(), input.ended(), dialect);
  }
  const int64_t line = input.line();
  if (outcome == Outcome::kTooWide) input.RequireWidth(SIZE_MAX, line);
  if (outcome != Outcome::kComplete) {
    const std::string_view first_line = input.window().substr(0, input.window().find('\n'));
    const bool escaped = !dialect.backslashes && first_line.find("\\\"") != std::string_view::npos;
    const bool open = outcome == Outcome::kOpenQuote;
    throw QuotingFailure(std::vector{
        Flaw("{}, column {}: {}", input.Where(line), record.cells().size() + (open ? 1 : 0),
             open ? "a quotation mark is never closed" : "text follows a closing quotation mark")
            .Try(escaped ? "say so if this file writes a quotation mark as \\\""
                         : "say so if quotation marks in this file are ordinary characters",
                 FileOption(escaped ? "backslash_escapes" : "literal_quotes"), "true")});
  }
  input.RequireText(input.window().substr(0, record.bytes()), line);
  input.Consume(record.bytes(), record.line_breaks());
  return line;
}

CsvLayout DetectCsvLayout(Input& input, const ReadOptions& options) {
  const std::optional<char> declared = DeclaredDelimiter(input.NextLine().value_or(""));
  std::string delimiters = declared ? std::string(1, *declared) : std::string(kUsualDelimiters);
  if (!declared && options.trained_delimiter != 0) delimiters += options.trained_delimiter;
  if (options.delimiter != 0) delimiters = options.delimiter;

  std::optional<Trial> best;
  std::vector<Fault> quoting_fault;
  for (const char delimiter : delimiters) {
    Trial trial = TryDelimiter(input, options, declared ? 2 : 1, delimiter);
    if (delimiter == ',' || quoting_fault.empty()) quoting_fault = trial.quoting_fault;
    if (!trial.records.empty() && (!best || trial.score > best->score)) best = std::move(trial);
  }
  if (!best && !quoting_fault.empty()) throw Failure(quoting_fault);
  if (!best) Fail("{} is empty", input.name());

  CsvLayout layout{.dialect = best->dialect,
                   .first_line = best->records[best->header].line,
                   .title_lines = static_cast<int64_t>(best->header)};
  input.Rewind();
  while (input.line() < layout.first_line && input.NextLine()) {
  }
  CsvRecord record;
  NextCsvRecord(input, options, layout.dialect, record);
  layout.first_cells.assign(record.cells().begin(), record.cells().end());
  input.Rewind();
  return layout;
}

}  // namespace linserve::files
