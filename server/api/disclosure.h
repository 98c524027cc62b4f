#pragma once

#include "core/model/model.h"
#include "linserve/v1/drift.pb.h"
#include "linserve/v1/model.pb.h"
#include "server/api/call.h"

// What each role may learn. The role predict learns the model, and sums over its training rows. It
// is shown no cell of a training row, and nothing at all of other callers' rows. Every higher role
// may see both.

namespace linserve::server {

inline bool SeesRows(Role role) { return role >= Role::kMonitor; }

// These remove or round, in a reply, what the role may not learn.
void Withhold(Role role, v1::ModelInfo& model);
void Withhold(Role role, const DriftBaseline& baseline, v1::Drift& drift);

// Whether the names of a model's features hold cells of training rows: knots, edges or centres.
bool NamesCells(const Model& model);
// A copy with those rounded, to make tables of. It must not predict.
Model WithRoundedCells(const Model& model);

}  // namespace linserve::server
