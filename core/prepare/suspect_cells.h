#pragma once

#include "core/prepare/training_data.h"

namespace linserve {

// Warns of cells that probably do not mean what they say: a code such as -200 for "missing", a
// number far from all others, two spellings of one level, and a header that is a row of data.
// It also records the wild rows and each number's range.
// `given` is the spec before training resolved it.
void InspectCells(const Spec& given, const Watch& watch, TrainingData& data);

}  // namespace linserve
