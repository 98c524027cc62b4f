#pragma once

#include "linserve/v1/review.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace linserve::server::handlers {

absl::Status Edit(Backend&, Call&, const v1::EditRequest&, v1::EditResponse*);
absl::Status EditStream(Backend&, Call&, Stream&);
absl::Status Combine(Backend&, Call&, const v1::CombineRequest&, v1::CombineResponse*);
absl::Status GetDossier(Backend&, Call&, const v1::GetDossierRequest&, v1::GetDossierResponse*);

}  // namespace linserve::server::handlers
