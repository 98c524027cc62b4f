#include "files/write/csv_writer.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <utility>

#include "files/read/number.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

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
  CsvWriter(const std::vector<std::string>& header, bool raw, TextSink print, TextSink warn)
      : width_(header.size()), raw_(raw), print_(std::move(print)), warn_(std::move(warn)) {
    for (const std::string& name : header) CsvWriter::Text(name);
  }

  void Text(std::string_view text) override {
    const std::string cell = raw_ ? std::string(text) : Guarded(text);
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
  std::string Guarded(std::string_view text) {
    std::string safe = Defused(text);
    if (safe != text && !warned_) {
      warned_ = true;
      warn_(
          fmt::format("{} was written as {}, so that it cannot act as a spreadsheet formula or a "
                      "terminal escape. So are other such cells. The flag --raw keeps them exact.",
                      Quoted(text), Quoted(safe)));
    }
    return safe;
  }

  void EndCell() {
    const bool last = ++cells_ % width_ == 0;
    line_ += last ? '\n' : ',';
    if (!last) return;
    print_(line_);
    line_.clear();
  }

  size_t width_;
  bool raw_;
  TextSink print_;
  TextSink warn_;
  bool warned_ = false;
  size_t cells_ = 0;
  std::string line_;
};

}  // namespace

std::string Defused(std::string_view text) {
  return (StartsLikeFormula(text) ? "'" : "") + Printable(text, "\t\r\n");
}

std::unique_ptr<TableWriter> MakeCsvWriter(const std::vector<std::string>& header, bool raw,
                                           TextSink print, TextSink warn) {
  return std::make_unique<CsvWriter>(header, raw, std::move(print), std::move(warn));
}

}  // namespace linserve::files
