#pragma once

#include <functional>

#include "core/distributed/pass.h"

namespace linserve {

// Has a pass run over all rows, and gives their sum once it has passed CheckSum. Calls come one at
// a time, from any of the fit's threads.
using RunPass = std::function<absl::StatusOr<PassSum>(const Pass&)>;

// Train, for rows that this process never sees. `survey` is the sum of the spec's kSurvey pass.
// Automatic features are chosen on a sample of about `sample_rows`.
absl::StatusOr<Model> TrainDistributed(const Spec& spec, const PassSum& survey, const RunPass& run,
                                       const TrainContext& context = {},
                                       size_t sample_rows = 400'000);

}  // namespace linserve
