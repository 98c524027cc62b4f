#pragma once

#include <cstdint>
#include <vector>

#include "core/prepare/training_data.h"

namespace linserve {

// Where the table repeats its rows, as after a join or oversampling: for each active row, the first
// with the same inputs and targets. Empty where rows agree only by chance, as they do when inputs
// take few values. Holding such rows out together would make validation too gloomy.
std::vector<uint32_t> FindOriginals(const TrainingData& data);

}  // namespace linserve
