#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "client/cli/read/options.h"

namespace linserve::cli {

// Microseconds since 1970 for a date with an optional time and zone. No zone means UTC. `order`
// matters only for all-digit dates that do not start with a four-digit year, such as 03/04/2020.
// Two-digit years run from 1969 to 2068.
std::optional<int64_t> ParseTimestamp(std::string_view text, DateOrder order);

}  // namespace linserve::cli
