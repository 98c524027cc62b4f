#include "client/cli/read/date.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace linserve::cli {
namespace {

// A number or a month's name within a date.
struct DatePart {
  int value = 0;
  size_t digits = 0;  // 0 for a name
};

// Reads the pieces of a timestamp from left to right. A piece that does not match is left unread.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : text_(text) {}

  bool done() const { return text_.empty(); }

  // Takes a word in any letter case. `word` is in lower case.
  bool Take(std::string_view word) {
    const auto same = [](char a, char b) { return absl::ascii_tolower(a) == b; };
    if (!std::ranges::equal(text_.substr(0, word.size()), word, same)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  std::string_view TakeAnyOf(std::string_view characters) {
    const std::string_view run = text_.substr(0, text_.find_first_not_of(characters));
    text_.remove_prefix(run.size());
    return run;
  }

  DatePart TakeNumber(size_t most_digits) {
    DatePart part;
    while (part.digits < most_digits && !done() && absl::ascii_isdigit(text_.front())) {
      part = {part.value * 10 + (text_.front() - '0'), part.digits + 1};
      text_.remove_prefix(1);
    }
    return part;
  }

  std::optional<DatePart> TakePart() {
    if (const DatePart number = TakeNumber(4); number.digits > 0) return number;
    constexpr std::array<std::string_view, 12> kMonths = {
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    for (int month = 1; const std::string_view name : kMonths) {
      if (Take(name) || (month == 9 && Take("sept")) || Take(name.substr(0, 3))) {
        return DatePart{month, 0};
      }
      ++month;
    }
    return std::nullopt;
  }

 private:
  std::string_view text_;
};

std::optional<std::chrono::sys_days> MakeDay(DatePart year, DatePart month, DatePart day) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2) return std::nullopt;
  if (day.digits == 0 || day.digits > 2) return std::nullopt;
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
  const auto date = std::chrono::year(year.value) / month.value / day.value;
  return date.ok() ? std::optional(std::chrono::sys_days(date)) : std::nullopt;
}

std::optional<std::chrono::sys_days> TakeDay(DateScanner& scanner, DateOrder order) {
  const auto a = scanner.TakePart();
  if (!a) return std::nullopt;
  const std::string_view first_gap = scanner.TakeAnyOf("-/., ");
  const auto b = scanner.TakePart();
  const std::string_view second_gap = scanner.TakeAnyOf("-/., ");
  const auto c = scanner.TakePart();
  if (!b || !c) return std::nullopt;
  if (a->digits == 0) return second_gap.empty() ? std::nullopt : MakeDay(*c, *a, *b);
  if (b->digits == 0) return a->digits == 4 ? MakeDay(*a, *b, *c) : MakeDay(*c, *b, *a);
  if (first_gap != second_gap || (first_gap != "-" && first_gap != "/" && first_gap != ".")) {
    return std::nullopt;
  }
  if (a->digits == 4 || order == DateOrder::kYmd) return MakeDay(*a, *b, *c);
  if (order == DateOrder::kDmy) return MakeDay(*c, *b, *a);
  if (order == DateOrder::kMdy) return MakeDay(*c, *a, *b);
  return std::nullopt;
}

std::optional<std::chrono::microseconds> TakeTimeOfDay(DateScanner& scanner) {
  DatePart hour = scanner.TakeNumber(2);
  if (hour.digits == 0 || !scanner.Take(":")) return std::nullopt;
  const DatePart minute = scanner.TakeNumber(2);
  const DatePart second = scanner.Take(":") ? scanner.TakeNumber(2) : DatePart{0, 2};
  if (minute.digits != 2 || second.digits != 2) return std::nullopt;
  DatePart micros;
  if (scanner.Take(".") || scanner.Take(",")) {
    for (micros = scanner.TakeNumber(6); micros.digits < 6; ++micros.digits) micros.value *= 10;
    scanner.TakeAnyOf("0123456789");
  }
  scanner.Take(" ") || scanner.Take("\u202f");
  if (const bool afternoon = scanner.Take("pm"); afternoon || scanner.Take("am")) {
    if (hour.value > 12) return std::nullopt;
    hour.value = hour.value % 12 + (afternoon ? 12 : 0);
  }
  const std::chrono::microseconds time = std::chrono::hours(hour.value) +
                                         std::chrono::minutes(minute.value) +
                                         std::chrono::seconds(second.value);
  if (minute.value > 59 || second.value > 60 || time > std::chrono::hours(24)) return std::nullopt;
  return time + std::chrono::microseconds(micros.value);
}

std::optional<std::chrono::minutes> TakeZoneOffset(DateScanner& scanner) {
  scanner.Take(" ");
  scanner.Take("z") || scanner.Take("utc") || scanner.Take("gmt");
  const int sign = scanner.Take("+") ? 1 : scanner.Take("-") ? -1 : 0;
  if (sign == 0) return std::chrono::minutes(0);
  const DatePart hours = scanner.TakeNumber(2);
  scanner.Take(":");
  const DatePart minutes = scanner.TakeNumber(2);
  if (hours.digits == 0 || hours.value > 23 || minutes.digits == 1 || minutes.value > 59) {
    return std::nullopt;
  }
  return std::chrono::minutes(sign * (hours.value * 60 + minutes.value));
}

}  // namespace

std::optional<int64_t> ParseTimestamp(std::string_view text, DateOrder order) {
  DateScanner scanner(text);
  const auto day = TakeDay(scanner, order);
  if (!day) return std::nullopt;
  std::chrono::microseconds time = day->time_since_epoch();
  if (!scanner.done()) {
    if (!scanner.Take("t") && scanner.TakeAnyOf(", ").empty()) return std::nullopt;
    const auto time_of_day = TakeTimeOfDay(scanner);
    const auto offset = TakeZoneOffset(scanner);
    if (!time_of_day || !offset || !scanner.done()) return std::nullopt;
    time += *time_of_day - *offset;
  }
  return time.count();
}

}  // namespace linserve::cli
