#include "client/cli/output/table_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/read/number.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

// Takes its widths from the first rows, so that a long table streams.
class AlignedWriter : public TableWriter {
 public:
  explicit AlignedWriter(const std::vector<std::string>& header) : columns_(header.size()) {
    for (const std::string& name : header) AlignedWriter::Text(name);
    header_.swap(cells_);
  }

  void Text(std::string_view text) override { Add(Printable(text)); }

  void Number(double value) override {
    columns_[cells_.size() % columns_.size()].numbers = true;
    Add(std::isnan(value) ? "" : Figure(value));
  }

  // A table wider than the terminal comes in parts, each with the first column.
  void Finish() override {
    const size_t room = OutputWidth();
    bool parted = false;
    for (size_t first = 1, end = 1; !cells_.empty(); first = end) {
      size_t width = columns_[0].width;
      for (; end < columns_.size(); ++end) {
        width += 2 + columns_[end].width;
        if (width > room && end > first) break;
      }
      parted = parted || end < columns_.size();
      if (parted && started_) Print("\n");
      if (parted || !started_) PrintRow(header_, first, end);
      started_ = true;
      for (size_t at = 0; at + columns_.size() <= cells_.size(); at += columns_.size()) {
        PrintRow(std::span(cells_).subspan(at), first, end);
      }
      if (end == columns_.size()) break;
    }
    if (!started_) PrintRow(header_, 1, columns_.size());
    started_ = true;
    cells_.clear();
  }

 private:
  static constexpr size_t kHeldRows = 1000;
  static constexpr size_t kWidestColumn = 60;

  struct Column {
    size_t width = 0;
    bool numbers = false;
  };

  // The first cell of a row, and those from `first` up to `end`.
  void PrintRow(std::span<const std::string> row, size_t first, size_t end) const {
    std::string line;
    for (size_t i = 0; i < end; i = std::max(i + 1, first)) {
      const Column& column = columns_[i];
      const std::string padding(column.width - std::min(column.width, DisplayWidth(row[i])), ' ');
      line += (column.numbers ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    Print(line + '\n');
  }

  void Add(std::string cell) {
    Column& column = columns_[cells_.size() % columns_.size()];
    column.width = std::max(column.width, std::min(DisplayWidth(cell), kWidestColumn));
    cells_.push_back(std::move(cell));
    if (cells_.size() == kHeldRows * columns_.size()) AlignedWriter::Finish();
  }

  std::vector<Column> columns_;
  std::vector<std::string> header_;
  std::vector<std::string> cells_;
  bool started_ = false;
};

bool StartsLikeFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == text.npos || std::string_view("=+-@").find(text[first]) == text.npos) return false;
  const std::optional<double> number =
      ParseNumber(text, {.decimal_comma = text.find(',') != text.npos});
  return !number || !std::isfinite(*number);
}

class CsvWriter : public TableWriter {
 public:
  CsvWriter(const std::vector<std::string>& header, bool raw) : width_(header.size()), raw_(raw) {
    for (const std::string& name : header) CsvWriter::Text(name);
  }

  void Text(std::string_view text) override {
    const std::string cell = raw_ ? std::string(text) : Defused(text);
    // Semicolons and tabs are quoted too: a spreadsheet may split there and find a formula.
    if (cell.find_first_of(",;\t\"\r\n") == std::string::npos && (width_ > 1 || !cell.empty())) {
      line_ += cell;
    } else {
      line_ += '"';
      for (const char c : cell) line_.append(c == '"' ? 2 : 1, c);
      line_ += '"';
    }
    EndCell();
  }

  void Number(double value) override {
    if (!std::isnan(value)) fmt::format_to(std::back_inserter(line_), "{}", value);
    EndCell();
  }

  void Finish() override {}

 private:
  std::string Defused(std::string_view text) {
    std::string safe = Printable(text, "\t\r\n");
    if (StartsLikeFormula(text)) safe.insert(0, "'");
    if (safe != text && !warned_) {
      warned_ = true;
      Warn(
          fmt::format("{} was written as {}, so that it cannot act as a spreadsheet formula or a "
                      "terminal escape. So are other such cells. --raw and --json are exact.",
                      Quoted(text), Quoted(safe)));
    }
    return safe;
  }

  void EndCell() {
    const bool last = ++cells_ % width_ == 0;
    line_ += last ? '\n' : ',';
    if (!last) return;
    Print(line_);
    line_.clear();
  }

  size_t width_;
  bool raw_;
  bool warned_ = false;
  size_t cells_ = 0;
  std::string line_;
};

class JsonWriter : public TableWriter {
 public:
  explicit JsonWriter(const std::vector<std::string>& header) {
    for (const std::string& name : header) keys_.push_back(JsonString(name));
    Print("[");
  }

  void Text(std::string_view text) override { Add(JsonString(text)); }
  void Number(double value) override {
    Add(std::isfinite(value) ? fmt::format("{}", value) : "null");
  }
  void Finish() override { Print("\n]"); }

 private:
  void Add(const std::string& value) {
    const size_t column = cells_ % keys_.size();
    const char* opening = column > 0 ? ", " : cells_ > 0 ? ",\n  {" : "\n  {";
    Print(fmt::format("{}{}: {}{}", opening, keys_[column], value,
                      column + 1 == keys_.size() ? "}" : ""));
    ++cells_;
  }

  std::vector<std::string> keys_;
  size_t cells_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> MakeAlignedWriter(const std::vector<std::string>& header) {
  return std::make_unique<AlignedWriter>(header);
}

std::unique_ptr<TableWriter> MakeCsvWriter(const std::vector<std::string>& header, bool raw) {
  return std::make_unique<CsvWriter>(header, raw);
}

std::unique_ptr<TableWriter> MakeJsonWriter(const std::vector<std::string>& header) {
  return std::make_unique<JsonWriter>(header);
}

std::unique_ptr<TableWriter> MakeTableWriter(const std::vector<std::string>& header, bool raw) {
  return OutputIsTerminal() && !raw ? MakeAlignedWriter(header) : MakeCsvWriter(header, raw);
}

}  // namespace linserve::cli
