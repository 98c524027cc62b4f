#include "core/data/level_index.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "core/data/spelling.h"
#include "core/data/unicode.h"

namespace linserve {
namespace {

// A spreadsheet or pandas writes 3 as "3.0", "3.00" or "3,0" without being asked.
std::string_view WithoutZeroFraction(std::string_view text) {
  const size_t first_digit = text.starts_with('-') ? 1 : 0;
  const size_t mark = text.find_first_not_of("0123456789", first_digit);
  if (mark == std::string_view::npos || mark == first_digit) return text;
  const std::string_view rest = text.substr(mark);
  return rest == ".0" || rest == ".00" || rest == ",0" || rest == ",00" ? text.substr(0, mark)
                                                                        : text;
}

std::string PlainSpelling(std::string_view text) {
  std::string plain = ComposedText(WithoutZeroFraction(Trimmed(text)));
  if (plain.find('\r') == std::string::npos) return plain;
  return absl::StrReplaceAll(plain, {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::optional<double> ValueOf(const std::string& folded) {
  if (const std::optional<bool> truth = ParseBoolean(folded)) return *truth ? 1 : 0;
  const std::optional<double> value = ParseNumber(folded);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

// Whole numbers are often identifiers, whose neighbours a float would merge.
double AsFloatUnlessWhole(double value) {
  return value == std::trunc(value) ? value : static_cast<float>(value);
}

size_t SharedHash(std::string_view text) {
  const std::string folded = FoldedText(PlainSpelling(text));
  const std::optional<double> value = ValueOf(folded);
  return value ? std::hash<double>()(AsFloatUnlessWhole(*value)) : std::hash<std::string>()(folded);
}

// One text under each reading.
struct Readings {
  explicit Readings(std::string_view text)
      : bytes(text), plain(PlainSpelling(text)), folded(FoldedText(plain)), value(ValueOf(folded)) {
    constexpr int kMostExactDigits = std::numeric_limits<int64_t>::digits10 + 1;
    if (!value) return;
    const bool whole = *value == std::trunc(*value);
    const bool too_long = whole && std::abs(*value) >= 0x1p63 &&
                          folded.find('e') == std::string::npos &&
                          std::ranges::count_if(folded, absl::ascii_isdigit) >= kMostExactDigits;
    if (!too_long) number = ParseBoolean(folded) ? ShortestForm(*value) : ShortestForm(folded);
  }

  std::string_view bytes;
  std::string plain;
  std::string folded;
  std::optional<double> value;
  std::string number;  // the value's exact spelling, or empty for more digits than any type holds
};

bool SameOnceRounded(const Readings& cell, const Readings& level) {
  if (!cell.value || !level.value) return false;
  const double a = *cell.value;
  const double b = *level.value;
  if (a == b) return cell.number == ShortestForm(a);  // the cell came as a double
  return AsFloatUnlessWhole(a) == b || AsFloatUnlessWhole(b) == a;
}

// The first reading of the class comment under which the two agree, counted from 0.
std::optional<size_t> DistanceBetween(const Readings& cell, const Readings& level) {
  const std::array agree = {cell.bytes == level.bytes,
                            cell.plain == level.plain,
                            LowercaseText(cell.plain) == LowercaseText(level.plain),
                            cell.folded == level.folded,
                            !cell.number.empty() && cell.number == level.number,
                            SameOnceRounded(cell, level)};
  const auto first = std::ranges::find(agree, true);
  return first == agree.end() ? std::nullopt : std::optional<size_t>(first - agree.begin());
}

}  // namespace

LevelIndex::LevelIndex(std::span<const std::string> levels) : levels_(levels) {
  hashes_.reserve(levels.size());
  for (size_t i = 0; i < levels.size(); ++i) hashes_.emplace_back(SharedHash(levels[i]), i);
  std::ranges::sort(hashes_);
}

int32_t LevelIndex::Find(std::string_view cell) const {
  const Readings readings(cell);
  const bool spells_missing = IsBlank(cell) || IsUsualMissing(cell);
  // "NA" is missing rather than the level "Na".
  size_t nearest = spells_missing ? 2 : std::numeric_limits<size_t>::max();
  int32_t found = spells_missing ? kMissingLevel : kUnseenLevel;
  const size_t hash = SharedHash(cell);
  auto entry = std::ranges::lower_bound(hashes_, std::pair(hash, 0));
  for (; entry != hashes_.end() && entry->first == hash; ++entry) {
    const std::optional<size_t> distance =
        DistanceBetween(readings, Readings(levels_[entry->second]));
    if (!distance || *distance > nearest) continue;
    if (*distance < nearest) {
      found = entry->second;
    } else if (found != kMissingLevel) {
      found = kUnseenLevel;
    }
    nearest = *distance;
  }
  return found;
}

}  // namespace linserve
