#include "files/flags/flag.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "files/read/number.h"
#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::files {

void Apply(const Flag& flag, const std::vector<std::string>& values) {
  if (const auto* all = std::get_if<Flag::Values>(&flag.handler)) {
    (*all)(values);
  } else if (const auto* one = std::get_if<Flag::Value>(&flag.handler)) {
    if (values.size() > 1) Fail("give it only once");
    (*one)(values.front());
  } else {
    std::get<Flag::Switch>(flag.handler)();
  }
}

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

void FailOnChoice(const std::string& text, const std::vector<std::string>& choices) {
  Fail("{} is not one of {}.{}", Quoted(text), QuotedList(choices), Suggestion(text, choices));
}

}  // namespace linserve::files
