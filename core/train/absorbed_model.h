#pragma once

#include "core/design/job.h"
#include "core/model/model.h"

namespace linserve {

// The model of a spec with absorbed columns. Their levels are features like any category's.
absl::StatusOr<Model> FitAbsorbedModel(const Job& job);

}  // namespace linserve
