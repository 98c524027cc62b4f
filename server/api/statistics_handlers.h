#pragma once

#include "linserve/v1/effects.pb.h"
#include "linserve/v1/statistics.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace linserve::server::handlers {

// Tables about one version's coefficients, a page at a time.
absl::Status GetInference(Backend&, Call&, const v1::GetInferenceRequest&,
                          v1::GetInferenceResponse*);
absl::Status GetRatingTable(Backend&, Call&, const v1::GetRatingTableRequest&,
                            v1::GetRatingTableResponse*);
absl::Status ListEffects(Backend&, Call&, const v1::ListEffectsRequest&, v1::ListEffectsResponse*);
absl::Status GetPath(Backend&, Call&, const v1::GetPathRequest&, v1::GetPathResponse*);

}  // namespace linserve::server::handlers
