#pragma once

#include <string>

#include "linserve/v1/live.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

// The calls about a model's log of predictions and its labels.
namespace linserve::server::handlers {

absl::Status SetLog(Backend&, Call&, const v1::SetLogRequest&, v1::SetLogResponse*);
absl::Status GetLog(Backend&, Call&, const v1::GetLogRequest&, v1::GetLogResponse*);
absl::Status ListLoggedRows(Backend&, Call&, const v1::ListLoggedRowsRequest&,
                            v1::ListLoggedRowsResponse*);
absl::Status Label(Backend&, Call&, const v1::LabelRequest&, v1::LabelResponse*);
absl::Status LabelStream(Backend&, Call&, Stream&);

// A model's log as the store has it. It is unset if there is none.
absl::StatusOr<v1::GetLogResponse> StoredLog(Backend& backend, const std::string& name);
// The counts of a target's shadow as the store has them.
absl::StatusOr<v1::ShadowReport> StoredShadow(Backend& backend, const std::string& name,
                                              const AliasTarget& target);

}  // namespace linserve::server::handlers
