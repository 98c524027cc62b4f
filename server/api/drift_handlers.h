#pragma once

#include <cstdint>
#include <optional>

#include "core/drift/drift.h"
#include "linserve/v1/drift.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace linserve::server::handlers {

absl::Status GetDrift(Backend&, Call&, const v1::GetDriftRequest&, v1::GetDriftResponse*);
absl::Status MeasureDrift(Backend&, Call&, const v1::MeasureDriftRequest&,
                          v1::MeasureDriftResponse*);
absl::Status MeasureDriftStream(Backend&, Call&, Stream&);

struct RecentDrift {
  VersionPtr version;
  Drift drift;
};
// What GetDrift would say, for the model list and the metrics. Empty without traffic, or on an
// error.
std::optional<RecentDrift> DriftOfTraffic(Backend& backend, const VersionId& id, int64_t since = 0);

}  // namespace linserve::server::handlers
