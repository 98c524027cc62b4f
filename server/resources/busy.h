#pragma once

#include <string_view>

#include "core/base/status.h"

namespace linserve::server {

// A refusal that is due to other calls, so that the same call may succeed later. It is
// kResourceExhausted, with a mark that the transports pass on.
absl::Status Busy(std::string_view cause);
bool IsBusy(const absl::Status& status);

}  // namespace linserve::server
