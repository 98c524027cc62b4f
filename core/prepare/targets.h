#pragma once

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/data/table.h"
#include "core/prepare/training_data.h"

namespace linserve {

// Given `data.spec` and the row weights: resolves the task, reads the responses and the classes,
// lists the active rows and checks the spec's labels.
absl::Status ReadTargets(const Table& table, const std::vector<double>& weights,
                         const Limits& limits, TrainingData& data);

}  // namespace linserve
