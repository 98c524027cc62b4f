#pragma once

#include <string>

#include <google/protobuf/message.h>

#include "core/base/status.h"

namespace linserve::server {

// Refuses a field or enum value, at any depth, that this server's API does not define. `path` names
// the message in the error.
absl::Status CheckKnownFields(const google::protobuf::Message& message, const std::string& path);

}  // namespace linserve::server
