#pragma once

#include <string>

#include <google/protobuf/message.h>

#include "core/base/status.h"

// Equal messages give equal bytes here, whatever the order of their maps' entries in memory.
namespace linserve::server {

void AppendSteadyBytes(const google::protobuf::Message& message, std::string* bytes);

enum class JsonKeys { kCamelCase, kAsInProto };
// With `defaults`, it also has the fields that are zero or empty.
absl::StatusOr<std::string> SteadyJson(const google::protobuf::Message& message, JsonKeys keys,
                                       bool defaults = false);

}  // namespace linserve::server
