#pragma once

#include "core/eval/comparator.h"
#include "linserve/v1/comparison.pb.h"

namespace linserve::server {

// Fills in everything but the versions' names.
void EncodeComparison(const Comparison& comparison, const Spec& before, const Spec& after,
                      v1::CompareResponse* message);

}  // namespace linserve::server
