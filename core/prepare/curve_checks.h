#pragma once

#include "core/base/status.h"
#include "core/prepare/training_data.h"

namespace linserve {

// Refuses what automatic features or monotone constraints cannot be combined with. The data's
// features are resolved.
absl::Status CheckCurvesAndDirections(const TrainingData& data);

}  // namespace linserve
