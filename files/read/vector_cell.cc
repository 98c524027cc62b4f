#include "files/read/vector_cell.h"

#include <algorithm>
#include <charconv>

#include "files/read/number.h"
#include "files/text/unicode.h"

namespace linserve::files {

std::string_view TakeWord(std::string_view& text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  const auto begin = std::ranges::find_if_not(text, is_space);
  const auto end = std::find_if(begin, text.end(), is_space);
  text = {end, text.end()};
  return {begin, end};
}

std::optional<SparseEntry> ParseSparseEntry(std::string_view word) {
  uint32_t index = 0;
  const char* const end = word.data() + word.size();
  const auto [colon, error] = std::from_chars(word.data(), end, index);
  if (error != std::errc() || colon == end || *colon != ':') return std::nullopt;
  const std::optional<double> value = ParsePlainNumber({colon + 1, end});
  if (!value) return std::nullopt;
  return SparseEntry{index, *value};
}

bool AppendNumberList(std::string_view cell, std::vector<double>& numbers) {
  if (cell.size() < 3 || cell.front() != '[' || cell.back() != ']') return false;
  const size_t old_size = numbers.size();
  for (size_t begin = 1; begin < cell.size();) {
    const size_t end = std::min(cell.find(',', begin), cell.size() - 1);
    const std::optional<double> number = ParsePlainNumber(Trim(cell.substr(begin, end - begin)));
    if (!number) {
      numbers.resize(old_size);
      return false;
    }
    numbers.push_back(*number);
    begin = end + 1;
  }
  return true;
}

}  // namespace linserve::files
