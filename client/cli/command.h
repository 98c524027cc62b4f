#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace linserve::cli {

class Connection;

// A flag, or without leading dashes an argument, which is required unless it has a `value_name`.
// Handlers run in the order in which flags
// are declared, and only for those that were given. They throw Failure for a bad value.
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

struct Usage {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<FlagGroup> groups;
  std::vector<std::string> commonest;  // flags that the help lists first, in a group of their own
};

// The exit code of a command that did its work and whose answer is no.
inline constexpr int kDeclinedExitCode = 3;

// A subcommand. Only command_line.cc sees the parser, which is slow to compile.
class Command {
 public:
  virtual ~Command() = default;
  // The handlers may point into this object.
  virtual Usage Describe() = 0;
  virtual void Run(Connection& connection, bool json) = 0;

  int exit_code = 0;  // unless Run fails
};

// Parses the command line and runs the command that it names. Returns the exit code.
int RunCommandLine(int argc, char** argv, const std::vector<std::unique_ptr<Command>>& commands);

// Handlers that store what was given.
Flag::Switch Store(bool& target);
Flag::Value Store(std::string& target);
Flag::Values Store(std::vector<std::string>& target);

// Readers of flag values. Numbers are exact, and must be finite.
double NumberValue(const std::string& text);
uint32_t CountValue(const std::string& text);
uint64_t VersionValue(const std::string& text);
std::vector<std::string> SplitAtCommas(const std::string& text);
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

}  // namespace linserve::cli
