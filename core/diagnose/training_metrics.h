#pragma once

#include "core/design/design.h"
#include "core/diagnose/fit_totals.h"
#include "core/model/model.h"

namespace linserve {

// Gives the model what follows from its totals: its figures on the training rows, its constant
// baseline, its smearing factors and its level totals. Returns the baseline's error, of the kind
// that validation reports.
double AddTrainingMetrics(const Job& job, const Design& design, const FitTotals& totals,
                          Model& model);

}  // namespace linserve
