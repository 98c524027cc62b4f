#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/read/options.h"

namespace linserve::cli {

// How the user says that a file should be read.
struct FileFlags {
  ReadOptions options;
  std::vector<std::string> lowercase;  // columns

  Flag Argument();
  FlagGroup Group();
};

// The value of --years-from.
int YearValue(const std::string& text);

}  // namespace linserve::cli
