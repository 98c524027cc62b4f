#pragma once

#include <memory>
#include <span>
#include <string>

#include "files/read/table_reader.h"
#include "linserve/v1/file.pb.h"
#include "linserve/v1/training.pb.h"

namespace linserve::files {

// Starts to read a file as the request's spec asks. It gives the spec's columns the file's own
// spelling, adds the derived columns, and records in the request how the file is read. `like` is
// the version that the request repeats, or null. The columns `beside` come from elsewhere.
std::unique_ptr<TableReader> OpenForTraining(Source source, const v1::FileOptions& given,
                                             const v1::ModelInfo* like, v1::TrainRequest& request,
                                             std::span<const std::string> beside = {});

}  // namespace linserve::files
