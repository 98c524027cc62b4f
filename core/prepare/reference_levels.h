#pragma once

#include "core/prepare/inputs.h"
#include "core/prepare/training_data.h"

namespace linserve {

// Where levels will be compared, and a category's first is too thin to compare with, puts its
// largest first. A spec's own order stands. Also sets `has_extreme_level`.
void ChooseReferenceLevels(TrainingData& data);

// The same from counts of cells alone, where any thin level may be extreme.
absl::Status ChooseReferenceLevels(const ColumnSampler& sample_of, TrainingData& data);

}  // namespace linserve
