#include "core/data/time_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

namespace linserve {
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
    if (const DatePart number = TakeNumber(4); number.digits > 0) {
      if (number.digits <= 2) Take("st") || Take("nd") || Take("rd") || Take("th");
      return number;
    }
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

  // The name of a day says nothing that the date does not.
  void SkipWeekday() {
    if (done() || absl::ascii_isdigit(text_.front())) return;
    for (const std::string_view name :
         {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) {
      if (!Take(name) && !Take(name.substr(0, 3))) continue;
      TakeAnyOf("., ");
      return;
    }
  }

 private:
  std::string_view text_;
};

struct DateParts {
  DatePart year;
  DatePart month;
  DatePart day = {1, 1};
  bool month_only = false;
  bool compact = false;  // 20210101, whose time has no colons either
};

// 2021-01 or January 2021. Other years are more likely to be codes.
std::optional<DateParts> MonthOnly(DatePart year, DatePart month) {
  if (year.digits != 4 || year.value < 1800 || year.value >= 2200) return std::nullopt;
  return DateParts{.year = year, .month = month, .month_only = true};
}

// What follows the year in 2021年1月1日, or in its Korean form.
std::optional<DateParts> TakeEastAsianDate(DateScanner& scanner, DatePart year) {
  scanner.Take(" ");
  const DatePart month = scanner.TakeNumber(2);
  if (!scanner.Take("月") && !scanner.Take("월")) return std::nullopt;
  if (scanner.done()) return MonthOnly(year, month);
  scanner.Take(" ");
  const DatePart day = scanner.TakeNumber(2);
  if (!scanner.Take("日") && !scanner.Take("일")) return std::nullopt;
  return DateParts{year, month, day};
}

std::optional<DateParts> TakeDate(DateScanner& scanner, DateOrder order) {
  scanner.SkipWeekday();
  const auto a = scanner.TakePart();
  if (!a) return std::nullopt;
  if (scanner.Take("年") || scanner.Take("년")) return TakeEastAsianDate(scanner, *a);
  const std::string_view first_gap = scanner.TakeAnyOf("-/., ");
  scanner.Take("of ");
  const auto b = scanner.TakePart();
  if (!b) return std::nullopt;
  if (a->digits == 4 && first_gap.empty() && b->digits == 4) {  // without a time it is a number
    if (scanner.done()) return std::nullopt;
    return DateParts{
        .year = *a, .month = {b->value / 100, 2}, .day = {b->value % 100, 2}, .compact = true};
  }
  if (scanner.done() && a->digits == 0) return MonthOnly(*b, *a);
  if (scanner.done() && first_gap == "-" && b->digits != 1) return MonthOnly(*a, *b);
  const std::string_view second_gap = scanner.TakeAnyOf("-/., ");
  const auto c = scanner.TakePart();
  if (!c) return std::nullopt;
  if (a->digits == 0)
    return second_gap.empty() ? std::nullopt : std::optional(DateParts{*c, *a, *b});
  if (b->digits == 0) return a->digits == 4 ? DateParts{*a, *b, *c} : DateParts{*c, *b, *a};
  if (first_gap != second_gap || (first_gap != "-" && first_gap != "/" && first_gap != ".")) {
    return std::nullopt;
  }
  if (a->digits == 4 || order == DateOrder::kYmd) return DateParts{*a, *b, *c};
  if (order == DateOrder::kDmy) return DateParts{*c, *b, *a};
  if (order == DateOrder::kMdy) return DateParts{*c, *a, *b};
  return std::nullopt;
}

std::optional<std::chrono::microseconds> TakeTimeOfDay(DateScanner& scanner, bool compact) {
  DatePart hour = scanner.TakeNumber(2);
  if (hour.digits == 0 || (!scanner.Take(":") && !compact)) return std::nullopt;
  const DatePart minute = scanner.TakeNumber(2);
  const bool colon = scanner.Take(":");
  DatePart second = colon || compact ? scanner.TakeNumber(2) : DatePart{};
  if (!colon && second.digits == 0) second.digits = 2;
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

// Sets the offset if the text names a zone. False if it does so wrongly.
bool TakeZone(DateScanner& scanner, std::optional<int>& offset_minutes) {
  // The names of RFC 2822, with their hours.
  constexpr std::pair<std::string_view, int> kZones[] = {
      {"z", 0},    {"utc", 0},  {"ut", 0},   {"gmt", 0},  {"est", -5}, {"edt", -4},
      {"cst", -6}, {"cdt", -5}, {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7}};
  scanner.Take(" ");
  if (scanner.done()) return true;
  const auto* named =
      std::ranges::find_if(kZones, [&](const auto& zone) { return scanner.Take(zone.first); });
  if (named != std::end(kZones)) offset_minutes = named->second * 60;
  const int sign = scanner.Take("+") ? 1 : scanner.Take("-") ? -1 : 0;
  if (sign == 0) return true;
  const DatePart hours = scanner.TakeNumber(2);
  scanner.Take(":");
  const DatePart minutes = scanner.TakeNumber(2);
  offset_minutes = sign * (hours.value * 60 + minutes.value);
  if (scanner.Take(" (")) {  // a remark, as in "-0700 (PDT)"
    scanner.TakeAnyOf("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (!scanner.Take(")")) return false;
  }
  return hours.digits != 0 && hours.value <= 23 && minutes.digits != 1 && minutes.value <= 59;
}

}  // namespace

std::optional<Timestamp> ParseTime(std::string_view text, DateOrder order, int years_from) {
  DateScanner scanner(text);
  const std::optional<DateParts> parts = TakeDate(scanner, order);
  if (!parts || (parts->year.digits != 2 && parts->year.digits != 4) || parts->month.digits > 2 ||
      parts->day.digits == 0 || parts->day.digits > 2) {
    return std::nullopt;
  }
  Timestamp stamp{.month_only = parts->month_only};
  int year = parts->year.value;
  if (parts->year.digits == 2) {
    const int first = years_from == 0 ? 1969 : years_from;
    stamp.guessed_year = year = first + (year + 100 - first % 100) % 100;
  }
  const auto date = std::chrono::year(year) / parts->month.value / parts->day.value;
  if (!date.ok()) return std::nullopt;
  std::chrono::microseconds time = std::chrono::sys_days(date).time_since_epoch();
  if (!scanner.done()) {
    const bool parted = scanner.Take("t") || (!parts->compact && !scanner.TakeAnyOf(", ").empty());
    if (!parted) return std::nullopt;
    scanner.Take("at ");
    const auto time_of_day = TakeTimeOfDay(scanner, parts->compact);
    if (!time_of_day || !TakeZone(scanner, stamp.offset_minutes) || !scanner.done())
      return std::nullopt;
    time += *time_of_day - std::chrono::minutes(stamp.offset_minutes.value_or(0));
  }
  stamp.micros = time.count();
  return stamp;
}

}  // namespace linserve
