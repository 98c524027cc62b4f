#pragma once

#include "core/prepare/training_data.h"

namespace linserve {

// Warns of inputs that the user probably meant to drop: one that counts the rows, or that gives
// the target away by itself. A model's only input is never suspect.
void WarnOfSuspectInputs(const Watch& watch, TrainingData& data);

}  // namespace linserve
