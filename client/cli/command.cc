#include "client/cli/command.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "client/cli/failure.h"
#include "client/cli/read/number.h"
#include "client/cli/text/names.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {

Flag::Switch Store(bool& target) {
  return [&target] { target = true; };
}

Flag::Value Store(std::string& target) {
  return [&target](const std::string& value) { target = value; };
}

Flag::Values Store(std::vector<std::string>& target) {
  return [&target](const std::vector<std::string>& values) { target = values; };
}

double NumberValue(const std::string& text) {
  const std::optional<double> number = ParsePlainNumber(Trim(text));
  if (!number || !std::isfinite(*number)) Fail("{} is not a finite number", Quoted(text));
  return *number;
}

template <typename Whole>
static Whole WholeValue(const std::string& text) {
  Whole whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error != std::errc() || end != text.data() + text.size()) {
    Fail("{} is not a whole number from 0 to {}", Quoted(text), std::numeric_limits<Whole>::max());
  }
  return whole;
}

uint32_t CountValue(const std::string& text) { return WholeValue<uint32_t>(text); }

uint64_t VersionValue(const std::string& text) { return WholeValue<uint64_t>(text); }

std::vector<std::string> SplitAtCommas(const std::string& text) {
  std::vector<std::string> pieces;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    pieces.emplace_back(Trim(std::string_view(text).substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

void FailOnChoice(const std::string& text, const std::vector<std::string>& choices) {
  Fail("{} is not one of {}.{}", Quoted(text), QuotedList(choices), Suggestion(text, choices));
}

}  // namespace linserve::cli
