#pragma once

#include "core/prepare/training_data.h"

namespace linserve {

// Where weights are frequencies, appends copies of the rows that share out their weights. Folds can
// then divide a row's observations, as they would those of repeated rows. Holding out all the
// successes of a cell while its failures are fitted would make any flexible model look bad. The
// rows that were there keep their places. It returns the bytes that the copies take.
double RepeatCountedRows(TrainingData& data);

}  // namespace linserve
