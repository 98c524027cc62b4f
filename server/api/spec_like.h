#pragma once

#include "linserve/v1/spec.pb.h"

// The spec of a request to train like an earlier version, which was given `earlier`.

namespace linserve::server {

// Each field that is set in `changes` replaces the earlier one, and a list replaces the whole list.
v1::Spec WithChanges(v1::Spec earlier, const v1::Spec& changes);

// For a spec that a client made by appending to the earlier one's lists. An appended map, derived
// column or dropped column replaces its earlier self, so that a job which repeats its options
// beside `like` does not add them again in each run.
v1::Spec WithoutRepeats(const v1::Spec& earlier, v1::Spec whole);

}  // namespace linserve::server
