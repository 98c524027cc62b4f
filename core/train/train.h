#pragma once

#include "core/data/table.h"
#include "core/design/context.h"
#include "core/model/model.h"
#include "core/prepare/check_spec.h"

namespace linserve {

// Fits a model, on the threads of the caller's oneTBB arena. The result does not depend on their
// number.
absl::StatusOr<Model> Train(const Table& table, const Spec& spec, const TrainContext& context = {});

}  // namespace linserve
