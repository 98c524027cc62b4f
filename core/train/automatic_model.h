#pragma once

#include <optional>

#include "core/design/job.h"
#include "core/model/model.h"

namespace linserve {

// The model of a spec that asks for automatic features. Where validation prefers the plain model it
// gives none, and leaves the job as that of a plain fit, with a warning that says why.
absl::StatusOr<std::optional<Model>> FitAutomaticModel(Job& job);

// Leaves the spec of the plain model, without the options that only automatic features take.
void TurnOffAutomatic(FeatureSpec& features);

}  // namespace linserve
