#include "core/data/string_typing.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <absl/strings/ascii.h>

#include "core/data/spelling.h"
#include "core/data/unicode.h"

namespace linserve {
namespace {

// Phrases such as "Electronic check" are levels while they are few, short and repeated.
constexpr size_t kMostPhraseLevels = 100;
constexpr double kWordsInSentence = 4;
// Of scripts without spaces, this many letters are more than a name.
constexpr size_t kEastAsianSentence = 6;
constexpr size_t kSouthEastAsianSentence = 15;
// In fewer cells than this, levels may all differ by chance.
constexpr double kFewestIdentifiers = 10;
constexpr double kDistinctShareOfIdentifiers = 0.9;

// A leading zero marks a code, such as a postcode, rather than a quantity.
bool IsPlainNumber(std::string_view text) {
  if (text.size() > 1 && text[0] == '0' && absl::ascii_isdigit(text[1])) return false;
  const std::optional<double> value = ParseNumber(text);
  return value && std::isfinite(*value);
}

size_t SpacedWordCount(std::string_view text) {
  size_t words = 0;
  bool in_word = false;
  for (const char letter : text) {
    const bool is_space = absl::ascii_isspace(letter);
    words += !is_space && !in_word;
    in_word = !is_space;
  }
  return words;
}

}  // namespace

StringKind JudgeStrings(const Levels& levels) {
  double cells = 0, distinct = 0, numbers = 0, phrases = 0, words = 0, east_asian = 0,
         south_east_asian = 0;
  bool all_times = true;
  for (size_t i = 0; i < levels.names.size(); ++i) {
    const std::string_view name = levels.names[i];
    const size_t word_count = SpacedWordCount(name);
    if (word_count == 0) continue;
    const double count = levels.counts[i];
    cells += count;
    distinct += 1;
    words += count * word_count;
    if (word_count > 1) phrases += count;
    const UnspacedLetters letters = CountUnspacedLetters(name);
    if (letters.east_asian >= kEastAsianSentence) east_asian += count;
    if (letters.south_east_asian >= kSouthEastAsianSentence) south_east_asian += count;
    if (IsPlainNumber(name)) numbers += count;
    all_times = all_times && ParseTimestamp(name);
  }
  if (cells == 0) return StringKind::kCategory;
  if (numbers > cells / 2) return StringKind::kMostlyNumbers;
  if (all_times) return StringKind::kTimestamp;
  if (phrases > cells / 2) {
    const bool free =
        distinct > cells / 2 || distinct > kMostPhraseLevels || words >= kWordsInSentence * cells;
    return free ? StringKind::kText : StringKind::kCategory;
  }
  if (distinct > cells / 2 && east_asian > cells / 2) return StringKind::kText;
  if (distinct > cells / 2 && south_east_asian > cells / 2) return StringKind::kUnspacedText;
  const bool unique = cells >= kFewestIdentifiers && distinct > kDistinctShareOfIdentifiers * cells;
  return unique ? StringKind::kIdentifier : StringKind::kCategory;
}

std::optional<std::string_view> ExampleWithUnit(const Levels& levels) {
  constexpr size_t kLongestUnit = 12;
  constexpr size_t kMostLevels = 20;
  struct Use {
    double cells = 0;
    size_t levels = 0;
    std::string_view example;
  };
  std::map<std::string_view, Use> units;
  double cells = 0;
  for (size_t i = 0; i < levels.names.size(); ++i) {
    const std::string_view name = levels.names[i];
    cells += levels.counts[i];
    const size_t end = name.find_last_of("0123456789") + 1;
    const std::string_view unit = name.substr(end);
    if (IsBlank(unit) || unit.size() > kLongestUnit || !IsPlainNumber(name.substr(0, end)))
      continue;
    Use& use = units[unit];
    use = {use.cells + levels.counts[i], use.levels + 1, std::max(use.example, name)};
  }
  for (const auto& [unit, use] : units) {
    if (use.cells > cells / 2 && use.levels > kMostLevels) return use.example;
  }
  return std::nullopt;
}

std::optional<size_t> FirstOddRow(const Strings& cells, const Levels& levels) {
  for (size_t row = 0; row < cells.codes.size(); ++row) {
    const int32_t level = levels.Of(cells.codes[row]);
    if (level >= 0 && !IsBlank(levels.names[level]) && !IsPlainNumber(levels.names[level])) {
      return row;
    }
  }
  return std::nullopt;
}

}  // namespace linserve
