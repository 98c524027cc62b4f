#pragma once

#include "core/base/status.h"
#include "core/model/spec.h"

namespace linserve {

// Checks that the loss and the decision suit the task, once the data has settled that.
absl::Status CheckSpecForTask(const Spec& spec, size_t classes);

}  // namespace linserve
