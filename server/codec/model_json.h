#pragma once

#include <cstddef>
#include <string_view>

#include "core/base/limits.h"
#include "server/codec/model_file.h"

namespace linserve::server {

// The most memory that DecodeImport can take, with the file itself.
size_t ImportBytes(std::string_view file);

// Reads a model from outside: a model file, or the JSON of docs/json-models.md, which anyone may
// have written. Safe on any bytes. A fault in them is kInvalidArgument, and its message begins with
// `subject`.
absl::StatusOr<StoredModel> DecodeImport(std::string_view file, std::string_view subject,
                                         const Limits& limits);

}  // namespace linserve::server
