#pragma once

#include "core/model/model.h"
#include "core/model/predict.h"
#include "linserve/v1/drift.pb.h"
#include "linserve/v1/model.pb.h"
#include "linserve/v1/registry.pb.h"
#include "server/api/call.h"

// What each role may learn. The role score learns predictions, and what a model takes and gives.
// The role predict also learns the model, and sums over its training rows. Neither is shown a cell
// of a training row, or anything of other callers' rows. Every higher role may see both.

namespace linserve::server {

inline bool SeesRows(Role role) { return role >= Role::kMonitor; }

// Refuses the outputs that would give the role score a coefficient.
absl::Status CheckMayLearn(Role role, const PredictOptions& options);

// These remove or round, in a reply, what the role may not learn.
void Withhold(const Caller& caller, v1::ModelInfo& model);
void Withhold(Role role, v1::ModelListing& listing);
void Withhold(Role role, const DriftBaseline& baseline, v1::Drift& drift);

// Whether the names of a model's features hold cells of training rows: knots, edges or centres.
bool NamesCells(const Model& model);
// A copy with those rounded, to make tables of. It must not predict.
Model WithRoundedCells(const Model& model);

}  // namespace linserve::server
