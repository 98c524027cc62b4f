#include "files/text/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "files/text/unicode.h"

namespace linserve::files {
namespace {

// Insertions, deletions, replacements and swaps of neighbours each count 1.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

std::string Suggestion(std::string_view typed, std::span<const std::string> names) {
  constexpr size_t kLongestCompared = 200;
  constexpr size_t kMostCompared = 5000;
  const std::string key = FoldedText(typed).substr(0, kLongestCompared);
  const std::string* nearest = nullptr;
  size_t least = key.size() / 3 + 1;
  for (const std::string& name : names.first(std::min(names.size(), kMostCompared))) {
    const size_t distance = EditDistance(key, FoldedText(name).substr(0, kLongestCompared));
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : fmt::format(" Did you mean {}?", Quoted(*nearest));
}

std::string QuotedList(std::span<const std::string> names) {
  const size_t shown = std::min<size_t>(names.size(), 12);
  std::string list;
  for (size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : ", ") + Quoted(names[i]);
  if (shown < names.size()) list += fmt::format(" and {} more", names.size() - shown);
  return list;
}

std::vector<std::string> SplitAtCommas(const std::string& text) {
  std::vector<std::string> pieces;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    pieces.emplace_back(Trim(std::string_view(text).substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  if (!text.empty() && text.front() != '-' && std::ranges::all_of(text, plain))
    return std::string(text);
  std::string word = "'";
  for (const char c : Printable(text)) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

}  // namespace linserve::files
