#pragma once

#include <cstddef>
#include <string_view>

#include "core/base/status.h"

namespace linserve::server {

// Refuses JSON that would take a parser too much stack or memory, in one quick pass. It may hold as
// many values as a binary message of `message_bytes` could hold numbers.
absl::Status CheckJsonSize(std::string_view json, size_t message_bytes);

}  // namespace linserve::server
