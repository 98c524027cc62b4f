#pragma once

#include <vector>

#include "client/cli/command.h"
#include "files/flags/file_flags.h"
#include "linserve/v1/live.pb.h"

namespace linserve::cli {

std::vector<Flag> RangeFlags(v1::LogRange& range);

// The flags that put the labelled rows of a model's log in the place of a file.
struct LoggedFlags {
  FlagGroup Group();
  // Whether the rows are the log's. Fails unless they are either that or the file's.
  bool Chosen(const FileFlags& file, const char* file_is = "FILE") const;

  bool logged = false;
  v1::LogRange range;
};

}  // namespace linserve::cli
