#pragma once

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/model/model.h"
#include "core/solve/fitter.h"

namespace linserve {

// A fit's mean errors on the training rows, by row weight alone as in an evaluation.
struct TrainingErrors {
  Vector squares;  // of each regressed target, in the solver's units
  double zero_one = 0;
  double log_loss = 0;
};

// From the fit's own scores.
TrainingErrors ErrorsOfScores(const Job& job, const Design& design, const Fit& fit,
                              const Model& model);

// Gives the model its constant baseline and its figures on the training rows. Returns the
// baseline's error, of the kind that validation reports.
double AddTrainingMetrics(const Job& job, const Design& design, const TrainingErrors& errors,
                          Model& model);

}  // namespace linserve
