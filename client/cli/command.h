#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/shared_names.h"
#include "files/flags/flag.h"

namespace linserve::cli {

class Connection;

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

}  // namespace linserve::cli
