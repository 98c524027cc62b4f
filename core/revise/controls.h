#pragma once

#include "core/design/job.h"
#include "core/model/model.h"

namespace linserve {

// Refuses controls that are no inputs, or that a fit without an intercept could not replace.
absl::Status CheckControls(const TrainingData& data);

// Replaces the terms of the controls in a model that the job has fitted by the constant that keeps
// the total of its predictions. It refuses a term that reads a control beside another column.
absl::Status RemoveControls(const Job& job, Model& model);

}  // namespace linserve
