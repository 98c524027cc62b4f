#pragma once

#include <string>

#include "files/flags/flag.h"
#include "linserve/v1/file.pb.h"

namespace linserve::files {

// How the user says that a file should be read.
struct FileFlags {
  v1::FileOptions options;
  std::string path;  // on the command line

  Flag Argument(bool optional = false);
  FlagGroup Group();
};

// A handler that makes a list hold what was given.
Flag::Values Store(google::protobuf::RepeatedPtrField<std::string>& target);

}  // namespace linserve::files
