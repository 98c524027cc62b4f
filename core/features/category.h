#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/data/tally.h"
#include "core/features/axis.h"

namespace linserve {

// A slot for each level, none dropped: sorted, after any that the spec put first.
Axis LevelAxis(size_t column, const InputColumn& input, const Tally& levels, bool has_missing);

// Appends the one-hot features of such an axis, and reports the cells that training never saw.
absl::Status BuildCategory(const Axis& axis, const MapInputs& inputs,
                           std::vector<FeatureBlock>& blocks);

}  // namespace linserve
