#pragma once

#include "core/model/predict.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace linserve::server {

// What it takes to predict a table and to encode the reply. It grows with the rows and their
// cells, and not with the levels and terms that they do not hold.
Effort PredictionEffort(const Version& version, const Table& table, const PredictOptions& options);

// Predicts, counts and records rows whose effort has been claimed.
absl::StatusOr<Predictions> PredictClaimed(Backend& backend, Call& call, const VersionPtr& version,
                                           const Table& table, const PredictOptions& options);

// The same for a stream's rows. Lent ones are predicted in slices, on all threads.
absl::StatusOr<Predictions> PredictInSlices(Backend& backend, Call& call, const VersionPtr& version,
                                            const Table& table, const PredictOptions& options);

// The same for all of a unary call's rows, with the claim. A reply that could pass
// --max-message-bytes is refused, with `remedy` as the advice.
absl::StatusOr<Predictions> PredictForOneReply(Backend& backend, Call& call,
                                               const VersionPtr& version, const Table& table,
                                               const PredictOptions& options, const char* remedy);

}  // namespace linserve::server
