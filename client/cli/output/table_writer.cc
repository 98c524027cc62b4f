#include "client/cli/output/table_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "files/text/unicode.h"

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

std::unique_ptr<TableWriter> MakeJsonWriter(const std::vector<std::string>& header) {
  return std::make_unique<JsonWriter>(header);
}

std::unique_ptr<TableWriter> MakeTableWriter(const std::vector<std::string>& header, bool raw) {
  if (OutputIsTerminal() && !raw) return MakeAlignedWriter(header);
  return MakeCsvWriter(header, raw, Print, Warn);
}

}  // namespace linserve::cli
