#include "files/read/number.h"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <initializer_list>
#include <string>

namespace linserve::files {
namespace {

using Spellings = std::initializer_list<std::string_view>;
const Spellings kCurrencySigns = {"$", "€", "£", "¥"};
const Spellings kThinSpaces = {" ", "\u00a0", "\u202f"};

bool TakePrefix(std::string_view& text, Spellings prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

size_t MoveDigits(std::string_view& text, std::string& plain) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  plain += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

// Moves the digits before the decimal mark. Groups after the first have three digits each.
void MoveWholePart(std::string_view& text, NumberStyle style, std::string& plain) {
  const bool leading_zero = text.starts_with('0');
  const size_t first_group = MoveDigits(text, plain);
  if (first_group == 0 || first_group > 3 || leading_zero) return;
  for (std::string_view rest = text;; text = rest) {
    const bool parted = TakePrefix(rest, kThinSpaces) || TakePrefix(rest, {"'", "’"}) ||
                        (style.thousands && TakePrefix(rest, {style.decimal_comma ? "." : ","}));
    if (!parted) return;
    if (const size_t digits = MoveDigits(rest, plain); digits != 3) {
      plain.resize(plain.size() - digits);
      return;
    }
  }
}

void MoveSign(std::string_view& text, std::string& plain) {
  if (TakePrefix(text, {"-", "−"})) {
    plain += '-';
  } else {
    TakePrefix(text, {"+"});
  }
}

// The same number as ParsePlainNumber reads it.
bool Respell(std::string_view text, NumberStyle style, std::string& plain) {
  bool bracketed = false;
  const auto move_any_sign = [&] {
    if (!bracketed && text.starts_with('(') && text.ends_with(')')) {  // an accountant's minus
      bracketed = true;
      text = text.substr(1, text.size() - 2);
      plain += '-';
    } else {
      MoveSign(text, plain);
    }
  };
  move_any_sign();
  const bool currency = TakePrefix(text, kCurrencySigns);
  if (currency) {
    TakePrefix(text, kThinSpaces);
    move_any_sign();
  }
  MoveWholePart(text, style, plain);
  if (TakePrefix(text, {style.decimal_comma ? "," : "."})) {
    plain += '.';
    MoveDigits(text, plain);
  }
  if (TakePrefix(text, {"e", "E"})) {
    plain += 'e';
    MoveSign(text, plain);
    MoveDigits(text, plain);
  }
  TakePrefix(text, kThinSpaces);
  if (!currency && !TakePrefix(text, kCurrencySigns) && TakePrefix(text, {"%"})) plain += "e-2";
  return text.empty();
}

}  // namespace

std::optional<double> ParsePlainNumber(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  // from_chars does not say on which side the range was left.
  if (error != std::errc()) return std::strtod(std::string(text).c_str(), nullptr);
  return value;
}

std::optional<double> ParseNumber(std::string_view text, NumberStyle style) {
  if (!style.decimal_comma || text.find('.') == std::string_view::npos) {
    if (const std::optional<double> value = ParsePlainNumber(text)) return value;
  }
  thread_local std::string plain;
  plain.clear();
  return Respell(text, style, plain) ? ParsePlainNumber(plain) : std::nullopt;
}

std::optional<int64_t> ParseSerialDay(std::string_view text) {
  constexpr double kDayOf1970 = 25569;
  constexpr double kDayOf2100 = 73051;
  const double day = ParsePlainNumber(text).value_or(0);
  if (!(day >= kDayOf1970 && day < kDayOf2100)) return std::nullopt;
  return std::llround((day - kDayOf1970) * 86'400) * 1'000'000;
}

}  // namespace linserve::files
