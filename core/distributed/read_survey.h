#pragma once

#include "core/base/limits.h"
#include "core/distributed/survey.h"
#include "core/prepare/training_data.h"

namespace linserve {

// Resolves a spec as ReadTrainingData does, by putting each column's surveyed cells through the
// same rules. The result's inputs have no rows. Its targets and weights have one for each class, or
// for each surveyed value.
absl::StatusOr<TrainingData> ReadSurvey(const Survey& survey, const Spec& spec,
                                        const Limits& limits);

}  // namespace linserve
