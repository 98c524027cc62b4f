#pragma once

#include "core/model/model.h"
#include "core/solve/fitter.h"
#include "core/train/design.h"
#include "core/train/job.h"

namespace linserve {

// Gives the model its constant baseline and its figures on the training rows, by row weight alone
// as in an evaluation. Returns the baseline's error, of the kind that validation reports.
double AddTrainingMetrics(const Job& job, const Design& design, const Fit& fit, Model& model);

}  // namespace linserve
