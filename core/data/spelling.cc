#include "core/data/spelling.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "core/data/time_text.h"

namespace linserve {
namespace {

template <typename T>
std::optional<T> ParseWhole(std::string_view text) {
  text = Trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The strings of a table are times only if they start as RFC 3339 has it. Files have more forms.
std::optional<Timestamp> ParseIsoTime(std::string_view text) {
  text = Trimmed(text);
  const bool iso = (text.size() == 7 || (text.size() >= 10 && text[7] == '-')) && text[4] == '-' &&
                   text.find_first_not_of("-0123456789") >= std::min<size_t>(text.size(), 10);
  return iso ? ParseTime(text, DateOrder::kUnspecified) : std::nullopt;
}

}  // namespace

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) - first + 1);
}

std::optional<bool> ParseBoolean(std::string_view text) {
  text = Trimmed(text);
  const auto spells = [&](std::string_view word) {
    return std::ranges::equal(text, word, [](char a, char b) { return (a | 0x20) == b; });
  };
  return spells("true") || spells("false") ? std::optional(text.size() == 4) : std::nullopt;
}

std::optional<double> ParseNumber(std::string_view text) { return ParseWhole<double>(text); }

std::optional<int64_t> ParseTimestamp(std::string_view text) {
  const std::optional<Timestamp> time = ParseIsoTime(text);
  return time ? std::optional(time->micros) : std::nullopt;
}

std::optional<int32_t> ParseOffset(std::string_view time) {
  return ParseIsoTime(time).value_or(Timestamp()).offset_minutes;
}

std::string OffsetText(int32_t minutes) {
  return fmt::format("{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                     std::abs(minutes) % 60);
}

std::string ShortestForm(double value) {
  if (std::abs(value) < 0x1p63 && value == std::trunc(value)) {
    return std::to_string(static_cast<int64_t>(value));
  }
  return fmt::format("{}", value);
}

std::string ShortestForm(std::string_view text) {
  if (const auto whole = ParseWhole<int64_t>(text)) return std::to_string(*whole);
  if (const auto number = ParseNumber(text)) return ShortestForm(*number);
  return std::string(text);
}

bool IsBlank(std::string_view text) { return Trimmed(text).empty(); }

bool IsUsualMissing(std::string_view text) {
  // client/python/generate.py copies this list for the exports to ONNX and SQL.
  constexpr std::string_view kSpellings[] = {"NA",  "N/A",  "n/a",  "#N/A", "<NA>", "NaN", "nan",
                                             "NaT", "null", "Null", "NULL", "\\N",  "?"};
  text = Trimmed(text);
  return text.size() <= 4 && std::ranges::find(kSpellings, text) != std::end(kSpellings);
}

std::string Quoted(std::string_view text) {
  size_t length = 80;
  if (text.size() <= length) return fmt::format("'{}'", text);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // keeps the UTF-8 valid
  return fmt::format("'{}...'", text.substr(0, length));
}

std::string QuotedList(std::span<const std::string> texts) {
  const size_t shown = std::min<size_t>(texts.size(), 10);
  std::string list;
  for (size_t i = 0; i < shown; ++i) list += (i > 0 ? ", " : "") + Quoted(texts[i]);
  if (shown < texts.size()) list += fmt::format(" and {} more", texts.size() - shown);
  return list;
}

}  // namespace linserve
