#pragma once

#include <cstddef>
#include <string_view>

#include "core/base/status.h"

namespace linserve::server {

// Refuses JSON that would take a parser too much stack or memory, in one quick pass. It may hold as
// many values as a binary message of `message_bytes` could hold numbers.
// Otherwise it returns the number of values, in which an object, a list or a key counts as several.
absl::StatusOr<size_t> CountJsonValues(std::string_view json, size_t message_bytes);

}  // namespace linserve::server
