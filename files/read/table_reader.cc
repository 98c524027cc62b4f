#include "files/read/table_reader.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "files/read/survey.h"
#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

constexpr size_t kMostLineJumps = 100'000;
constexpr size_t kMostFaults = 12;
// A column's plan, its tally, its encoder and its part of a chunk.
constexpr size_t kBytesOfAColumn = 4096;

bool SaysTotal(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  constexpr std::string_view kWords[] = {"total", "totals", "grand total", "subtotal", "sum"};
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return std::ranges::equal(cell, word, [](char a, char b) { return (a | 0x20) == b; });
  });
}

void RespellNumbers(bool decimal_comma, std::vector<std::string>& texts) {
  for (std::string& text : texts) {
    const NumberStyle style{.decimal_comma = decimal_comma, .thousands = true};
    if (const auto value = ParseNumber(text, style)) text = fmt::to_string(*value);
  }
}

}  // namespace

TableReader::TableReader(Source source, ReadOptions options)
    : options_(std::move(options)),
      input_(std::move(source), options_.encoding, options_.block_bytes),
      rows_(Rows::Open(input_, options_)),
      context_{input_, MissingMarkers(options_.missing_markers), header().zero_based} {
  input_.RequireWidth(header().names.size(), header().line);
  for (const std::string& name : header().names) {
    if (name.size() > kMaxNameBytes) {
      throw LimitFailure(fmt::format("{}: the name of column {} is longer than {} bytes",
                                     input_.name(), names_.size() + 1, kMaxNameBytes));
    }
    names_.push_back(name.empty() ? fmt::format("column{}", names_.size() + 1)
                                  : ComposedText(name));
    by_name_.emplace(names_.back(), names_.size() - 1);
    const auto entry = by_folded_name_.emplace(FoldedText(names_.back()), names_.size() - 1);
    input_.Hold(kBytesOfAColumn / 8 + 8 * name.size() + entry->first.size());
  }
}

std::optional<size_t> TableReader::Find(std::string_view name) const {
  const std::string exact = ComposedText(Trim(name));
  const auto [match, end] = by_name_.contains(exact)
                                ? by_name_.equal_range(exact)
                                : by_folded_name_.equal_range(FoldedText(exact));
  if (match == end) return std::nullopt;
  const size_t first = match->second;
  if (std::next(match) != end) {
    const size_t second = std::next(match)->second;
    Fail("{}: columns {} ({}) and {} ({}) both match the name {}. Rename one of them.",
         header().line == 0 ? input_.name() : input_.Where(header().line), first + 1,
         Quoted(names_[first]), second + 1, Quoted(names_[second]), Quoted(name));
  }
  return first;
}

size_t TableReader::Require(std::string_view name) const {
  if (const std::optional<size_t> position = Find(name)) return *position;
  const std::string suggestion = Suggestion(name, names_);
  Fault fault = Refusal(
      FaultReason::kUnknownColumn, "{} has no column {}.{} Its {} {}", input_.name(), Quoted(name),
      suggestion,
      header().line == 0 ? "columns are" : fmt::format("header, line {}, holds", header().line),
      QuotedList(names_));
  const auto is_found = [&](const std::string& sought) { return Find(sought).has_value(); };
  if (names_.size() == 1 && names_[0].find_first_of(" \t") != std::string::npos) {
    fault.remedies.push_back(
        {"say so if spaces part the columns", FileOption("delimiter"), "whitespace"});
  }
  if (header().line != 0 && suggestion.empty() &&
      std::ranges::none_of(options_.sought_names, is_found)) {
    fault.remedies.insert(
        fault.remedies.end(),
        {{"name the columns of a file with no header", FileOption("columns")},
         {"have them numbered", FileOption("no_header"), "true"},
         {"leave out the lines above a later header", FileOption("ignore_lines")}});
  }
  Fail(std::move(fault).In(std::string(name)));
}

void TableReader::RequireAbsent(std::span<const std::string> names) const {
  for (const std::string& name : names) {
    if (by_name_.contains(name)) Fail("{} has a column {} already", input_.name(), Quoted(name));
  }
}

const TablePlan& TableReader::Start(std::vector<ColumnRequest> requests, std::vector<size_t> kept) {
  input_.Hold(kBytesOfAColumn * requests.size());
  input_.BeginStep();
  plan_ = Survey(input_, *rows_, options_, std::move(requests));
  input_.StopReplaying();
  kept_ = std::move(kept);
  context_.warnings = plan_.warnings;
  faults_ = plan_.faults;
  if (header().title_lines > 0) {
    context_.warnings.push_back(Flaw("{} is taken as the header, and what is above it as a title.",
                                     input_.Where(header().line)));
  }
  for (const ColumnPlan& column : plan_.columns) {
    encoders_.push_back(ColumnEncoder::Make(column, context_));
  }
  for (auto* batch : {&encoding_, &waiting_})
    *batch = std::make_unique<Batch>(4 * options_.block_bytes);
  return plan_;
}

void TableReader::Batch::Add(Row row) {
  const auto copy = [this](std::string_view text) {
    char* const to = static_cast<char*>(memory.allocate(text.size() + 1, 1));
    return std::string_view(to, text.copy(to, text.size()));
  };
  const std::string_view text = copy(row.text);
  std::string_view* const cells =
      std::pmr::polymorphic_allocator<std::string_view>(&memory).allocate(row.cells.size());
  for (size_t i = 0; const std::string_view cell : row.cells) {
    const size_t offset =
        reinterpret_cast<uintptr_t>(cell.data()) - reinterpret_cast<uintptr_t>(row.text.data());
    std::construct_at(cells + i++, offset < text.size()
                                       ? std::string_view(&text[offset], cell.size())
                                   : cell.data() == nullptr ? cell
                                                            : copy(cell));
  }
  rows.push_back({row.line, row.bytes, {cells, row.cells.size()}, text});
}

void TableReader::Split(Batch& batch, const Observer& observe) {
  batch.rows.clear();
  batch.memory.release();
  batch.encoded = 0;
  try {
    for (size_t bytes = 0; bytes < options_.block_bytes;) {
      const std::optional<Row> row = rows_->Next();
      split_all_ = !row;
      if (split_all_) return;
      NoteRow(*row);
      if (observe) observe(*row);
      batch.Add(*row);
      bytes += std::max(row->bytes / 2, sizeof(double) * (row->cells.size() + 2));
    }
  } catch (const Failure&) {
    broken_row_ = std::current_exception();
    split_all_ = true;
  }
}

void TableReader::NoteRow(const Row& row) {
  const bool follows =
      !line_jumps_.empty() &&
      row.line - rows_split_ - 1 == line_jumps_.back().second - line_jumps_.back().first;
  ++rows_split_;
  if (!follows && line_jumps_.size() < kMostLineJumps)
    line_jumps_.emplace_back(rows_split_, row.line);

  const auto first = std::ranges::find_if_not(row.cells, &std::string_view::empty);
  last_totals_line_ = first != row.cells.end() && SaysTotal(*first) ? row.line : 0;
  totals_position_ = first - row.cells.begin();
  totals_rows_ += last_totals_line_ != 0;

  if (header().format != FileFormat::kJsonLines || options_.allow_absent_keys) return;
  for (const ColumnPlan& column : plan_.columns) {
    const ColumnRequest& request = column.request;
    if (request.want == Want::kNothing || request.dispensable ||
        row.cells[request.position].data() != nullptr)
      continue;
    Fail(Flaw("{}: the key {} is absent, which may mean zero or missing", input_.Where(row.line),
              Quoted(request.name))
             .In(request.name)
             .Try("read absent keys as missing", FileOption("allow_absent"), "true"));
  }
}

size_t TableReader::Encode(const Row& row) {
  size_t bytes = 0;
  for (size_t i = 0; i < encoders_.size(); ++i) {
    const ColumnRequest& request = plan_.columns[i].request;
    bytes += encoders_[i]->Add(row.line,
                               request.want == Want::kNothing ? "" : row.cells[request.position]);
  }
  return bytes;
}

Chunk TableReader::TakeChunk(size_t rows) {
  Chunk chunk{.rows = rows};
  const bool decimal_comma = plan_.decimal_mark == DecimalMark::kComma ||
                             options_.decimal_mark == DecimalMark::kComma ||
                             (plan_.decimal_mark == DecimalMark::kUnspecified &&
                              options_.trained_decimal_mark == DecimalMark::kComma);
  for (size_t i = 0; i < encoders_.size(); ++i) {
    ChunkColumn column = encoders_[i]->Take();
    if (plan_.columns[i].request.spells_numbers) RespellNumbers(decimal_comma, column.dictionary);
    if (column.kind != CellKind::kEmpty) chunk.columns.push_back(std::move(column));
  }
  return chunk;
}

Chunk TableReader::EncodeChunk(Batch& batch) {
  std::vector<int64_t> lines;
  std::vector<std::string> kept;
  for (size_t bytes = 0; bytes < options_.block_bytes && batch.encoded < batch.rows.size();) {
    const Row& row = batch.rows[batch.encoded++];
    bytes += Encode(row);
    lines.push_back(row.line);
    for (const size_t position : kept_) {
      bytes += sizeof(double) + kept.emplace_back(row.cells[position]).size();
    }
  }
  Chunk chunk = TakeChunk(lines.size());
  chunk.kept = std::move(kept);
  if (header().format == FileFormat::kCsv) totals_.Add(chunk, lines);
  return chunk;
}

std::optional<Chunk> TableReader::NextChunk(const Observer& observe) {
  const auto has_rows = [](const Batch& batch) { return batch.encoded < batch.rows.size(); };
  std::optional<Chunk> chunk;
  do {
    input_.BeginStep();
    if (!split_all_ && !has_rows(*waiting_)) Split(*waiting_, observe);
    if (chunk_.valid()) chunk = chunk_.get();
    refused_ |= context_.refused;
    if (!has_rows(*encoding_)) encoding_.swap(waiting_);
    if (!has_rows(*encoding_)) break;
    // A thread would be of no use to the last rows, which are all that a small file has.
    chunk_ = std::async(split_all_ ? std::launch::deferred : std::launch::async,
                        [this, batch = encoding_.get()] { return EncodeChunk(*batch); });
  } while (!chunk);
  return chunk;
}

std::optional<Chunk> TableReader::Next(const Observer& observe) {
  // After a fault it reads on, for a second or so, to find what else the file would be refused for.
  constexpr int kChunksAfterAFault = 32;
  std::optional<Chunk> chunk = NextChunk(observe);
  if (chunk && faults_.empty() && !refused_) {
    rows_read_ += static_cast<int64_t>(chunk->rows);
    return chunk;
  }
  for (int i = 0; chunk && i < kChunksAfterAFault; ++i) chunk = NextChunk(nullptr);
  if (chunk_.valid()) chunk_.get();
  Finish();
  return std::nullopt;
}

std::string TableReader::WhereIsRow(int64_t row) const {
  auto jump = std::ranges::upper_bound(line_jumps_, std::pair(row, INT64_MAX));
  if (jump == line_jumps_.begin() || jump - line_jumps_.begin() == kMostLineJumps) return "";
  --jump;
  return input_.Where(jump->second + row - jump->first);
}

void TableReader::CheckTotals() {
  constexpr size_t kMostLines = 100;
  std::vector<int64_t> lines = totals_.Lines();
  bool refuse = options_.totals == Totals::kRefuse;
  // A word is weaker evidence than sums, and counts only where it would become a level.
  const bool by_word = lines.empty() && last_totals_line_ != 0 && totals_rows_ == 1;
  Remedy keep = {"keep it", FileOption("keep_totals"), "true"};
  std::vector<std::string> columns;
  if (by_word) {
    lines = {last_totals_line_};
    for (const ColumnPlan& column : plan_.columns) {
      const ColumnRequest& request = column.request;
      if (request.position == totals_position_ && request.inferred) columns = {request.name};
    }
    refuse &= !columns.empty();
    keep = {"keep it as a level", "inputs.columns", "COLUMN_TYPE_CATEGORY"};
  }
  if (lines.empty()) return;
  lines.resize(std::min(lines.size(), kMostLines));
  Fault fault =
      Flaw("{} {}{}", input_.Where(lines[0]),
           by_word ? "looks like a row of totals" : "holds the totals of other rows",
           lines.size() == 1 ? "" : ", and so do later lines")
          .Try("leave it out", FileOption("ignore_lines"), fmt::to_string(fmt::join(lines, ",")));
  fault.columns = columns;
  if (refuse) fault.remedies.push_back(keep);
  (refuse ? faults_ : context_.warnings).push_back(std::move(fault));
}

// One failure names all faults. A column whose cells an earlier one has shown is only listed.
void TableReader::FailOnFaults() {
  if (faults_.empty() && !context_.refused) return;
  std::vector<Fault> faults;
  std::vector<std::string> listed;
  const auto add = [&](const Fault& fault) {
    if (faults.size() < kMostFaults || fault.columns.empty()) return faults.push_back(fault);
    listed.push_back(fault.columns.front());
  };
  std::set<std::string> named_cells;
  for (size_t i = 0; i < encoders_.size(); ++i) {
    encoders_[i]->ExpectRefusal();
    const std::vector<Fault> own = encoders_[i]->Faults(named_cells);
    if (own.empty() && encoders_[i]->refused()) listed.push_back(plan_.columns[i].request.name);
    std::ranges::for_each(own, add);
  }
  std::ranges::for_each(faults_, add);
  if (!listed.empty()) faults.push_back(Flaw("cells of {} are refused too", QuotedList(listed)));
  throw Failure(std::move(faults));
}

void TableReader::Finish() {
  const bool whole = split_all_ && !broken_row_;
  try {
    if (broken_row_) std::rethrow_exception(broken_row_);
  } catch (const LimitFailure&) {
    throw;
  } catch (const Failure& failure) {
    faults_.push_back(failure.faults.front());
  }
  if (whole && rows_split_ == 0) Fail("{} has no rows of data", input_.name());
  for (const auto& encoder : encoders_) encoder->Finish();
  if (whole && header().format == FileFormat::kCsv && options_.totals != Totals::kKeep)
    CheckTotals();
  FailOnFaults();
  if (options_.empty_rows == EmptyRows::kWarn && rows_->first_gap() != 0) {
    context_.warnings.push_back(
        Flaw("{} has only empty cells and gets no prediction, so later ones move up",
             input_.Where(rows_->first_gap()))
            .Try("score such rows", FileOption("keep_empty_rows"), "true"));
  }
  if (rows_->notes_line() != 0) {
    context_.warnings.push_back(Flaw("{} and what follows are taken as notes below the table.",
                                     input_.Where(rows_->notes_line())));
  }
}

}  // namespace linserve::files
