#pragma once

#include "linserve/v1/drift.pb.h"
#include "linserve/v1/registry.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace linserve::server::handlers {

absl::Status GetDrift(Backend&, Call&, const v1::GetDriftRequest&, v1::GetDriftResponse*);
absl::Status MeasureDrift(Backend&, Call&, const v1::MeasureDriftRequest&,
                          v1::MeasureDriftResponse*);
absl::Status MeasureDriftStream(Backend&, Call&, Stream&);

// Gives a listing its `traffic`, if this process has counted any and has the version in memory.
void SummarizeTraffic(const Backend& backend, v1::ModelListing& listing);

}  // namespace linserve::server::handlers
