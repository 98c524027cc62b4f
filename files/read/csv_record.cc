#include "files/read/csv_record.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "files/read/options.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

// The first delimiter or line end, or else `end`. Eight bytes are compared at once: where a byte of
// x is zero, x - 0x01..01 borrows and sets a top bit that x lacks.
const char* FindCellEnd(const char* at, const char* end, char delimiter) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (uint64_t word = 0; end - at >= 8; at += sizeof word) {
    std::memcpy(&word, at, sizeof word);
    const auto matches = [word](unsigned char byte) {
      const uint64_t x = word ^ (kOnes * byte);
      return (x - kOnes) & ~x & (kOnes << 7);
    };
    const uint64_t found = matches(delimiter) | matches('\n') | matches('\r');
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  while (at != end && *at != delimiter && *at != '\n' && *at != '\r') ++at;
  return at;
}

}  // namespace

const char* CsvRecord::TakeQuotedCell(const char* begin, const char* end, bool backslashes) {
  const auto starts_escape = [=](const char* at) {
    if (at + 1 == end) return false;
    return *at == '"' ? at[1] == '"'
                      : backslashes && *at == '\\' && (at[1] == '"' || at[1] == '\\');
  };
  bool escapes = false;
  const char* at = begin;
  for (;; ++at) {
    if (at == end) return nullptr;
    if (*at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'))) ++line_breaks_;
    if (starts_escape(at)) {
      escapes = true;
      ++at;
    } else if (*at == '"') {
      break;
    }
  }
  std::string_view cell(begin, at - begin);
  if (escapes) {
    if (unescaped_used_ == unescaped_.size()) unescaped_.emplace_back();
    std::string& copy = unescaped_[unescaped_used_++];
    std::string().swap(copy);  // a long cell of an earlier row must not keep its memory
    copy.reserve(cell.size());
    for (const char* from = begin; from != at; ++from)
      copy += starts_escape(from) ? *++from : *from;
    cell = copy;
  }
  cells_.push_back(Trim(cell));
  return at + 1;
}

CsvRecord::Outcome CsvRecord::Parse(std::string_view text, bool at_end, CsvDialect dialect) {
  cells_.clear();
  unescaped_used_ = 0;
  line_breaks_ = 1;
  quoted_ = false;
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto skip_padding = [&] {
    while (at != end && (*at == ' ' || *at == '\t') && *at != dialect.delimiter) ++at;
  };
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  const bool aligned = dialect.delimiter == kWhitespace;
  const auto cell_end = [&] {
    if (!aligned) return FindCellEnd(at, end, dialect.delimiter);
    return std::find_if(at, end, [&](char c) { return c == ' ' || c == '\t' || ends_line(c); });
  };
  for (;;) {
    if (cells_.size() == dialect.max_cells) return Outcome::kTooWide;
    skip_padding();
    if (at != end && *at == '"' && dialect.quotes) {
      quoted_ = true;
      at = TakeQuotedCell(at + 1, end, dialect.backslashes);
      if (at == nullptr) return at_end ? Outcome::kOpenQuote : Outcome::kNeedsMore;
      if (!aligned) skip_padding();
      if (cell_end() != at) return Outcome::kTextAfterQuote;
    } else {
      const char* const begin = at;
      at = cell_end();
      const std::string_view cell = Trim(std::string_view(begin, at - begin));
      cells_.emplace_back(cell.data(), cell.size());
    }
    if (aligned) skip_padding();
    if (at == end || ends_line(*at)) break;
    if (!aligned) ++at;
  }
  if (!at_end && (at == end || (*at == '\r' && at + 1 == end))) return Outcome::kNeedsMore;
  if (at != end && *at++ == '\r' && at != end && *at == '\n') ++at;
  bytes_ = at - text.data();
  return Outcome::kComplete;
}

}  // namespace linserve::files
