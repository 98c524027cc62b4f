#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "files/text/names.h"

// Flags are declared once, for the command line and for the query of a request under /csv.

namespace linserve::files {

// A flag, or without leading dashes an argument, which is required unless it has a `value_name`.
// Handlers run in the order in which flags are declared, and only for those that were given. They
// throw Failure for a bad value.
struct Flag {
  using Switch = std::function<void()>;
  using Value = std::function<void(const std::string&)>;
  using Values = std::function<void(const std::vector<std::string>&)>;  // may be repeated

  std::string name;
  std::string value_name;
  std::string help;
  std::variant<Switch, Value, Values> handler;
  std::string environment;  // a variable that stands in for the flag
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

// Runs the handler of a flag that was given these values.
void Apply(const Flag& flag, const std::vector<std::string>& values);

// Handlers that store what was given.
Flag::Switch Store(bool& target);
Flag::Value Store(std::string& target);
Flag::Values Store(std::vector<std::string>& target);

// Readers of flag values. Numbers are exact, and must be finite.
double NumberValue(const std::string& text);
uint32_t CountValue(const std::string& text);
uint64_t VersionValue(const std::string& text);
[[noreturn]] void FailOnChoice(const std::string& text, const std::vector<std::string>& choices);

template <typename T>
T ChoiceValue(const std::string& text, std::initializer_list<std::pair<const char*, T>> choices) {
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (text == name) return value;
    names.emplace_back(name);
  }
  FailOnChoice(text, names);
}

template <typename Request>
Flag ReasonFlag(Request& request) {
  return {"--reason", "TEXT", "Why, for the model's history", Store(*request.mutable_reason())};
}

}  // namespace linserve::files
