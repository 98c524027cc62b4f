#include "core/data/spelling.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <absl/time/time.h>
#include <fmt/core.h>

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
  std::string date(Trimmed(text));
  if (date.size() == 7 && date >= "1800" && date < "2200") date += "-01";  // a month, not a code
  // Abseil alone would also take "1-2-3" and "infinite-future".
  if (date.size() < 10 || date[4] != '-' || date[7] != '-') return std::nullopt;
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S%Ez",
        "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M"}) {
    absl::Time time;
    if (absl::ParseTime(format, date, &time, nullptr)) return absl::ToUnixMicros(time);
  }
  return std::nullopt;
}

std::optional<int32_t> ParseOffset(std::string_view time) {
  constexpr size_t kDateLength = 10;
  time = Trimmed(time);
  const size_t sign = time.find_first_of("+-Zz", kDateLength);
  if (sign == std::string_view::npos) return std::nullopt;
  std::string digits(time.substr(sign + 1));
  std::erase(digits, ':');
  digits.resize(4, '0');
  const int32_t hhmm = ParseWhole<int32_t>(digits).value_or(0);
  return (time[sign] == '-' ? -1 : 1) * (hhmm / 100 * 60 + hhmm % 100);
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
  constexpr std::string_view kSpellings[] = {"NA",  "N/A",  "n/a",  "#N/A", "<NA>", "NaN", "nan",
                                             "NaT", "null", "Null", "NULL", "\\N",  "?"};
  return std::ranges::find(kSpellings, Trimmed(text)) != std::end(kSpellings);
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
