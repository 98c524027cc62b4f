#pragma once

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/data/table.h"
#include "core/train/training_data.h"

namespace linserve {

// Given the targets and weights in `data`: chooses and types the input columns, and records the
// choices in the spec.
absl::Status ReadInputs(const Table& table, const Limits& limits, TrainingData& data);

}  // namespace linserve
