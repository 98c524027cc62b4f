#pragma once

#include <absl/status/status.h>

#include "core/model/spec.h"

namespace linserve {

// The checks of a spec that need no data, so that a bad one fails before an upload.
absl::Status CheckSpec(const Spec& spec);

}  // namespace linserve
