#pragma once

#include "core/design/design.h"
#include "core/diagnose/fit_totals.h"
#include "core/model/model.h"

namespace linserve {

// Gives the model what follows from its totals: its figures on the training rows, its constant
// baseline, its smearing factors and its level totals. Returns the baseline's error, of the kind
// that validation reports. `constants` are those that the totals were summed with.
double AddTrainingMetrics(const Job& job, const Vector& constants, const FitTotals& totals,
                          Model& model);

// Each target's largest value for a unit of exposure. It is rounded up to a power of two, so that
// it gives no row's target away.
std::vector<double> LargestRates(const TrainingData& data);

}  // namespace linserve
