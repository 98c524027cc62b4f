#pragma once

#include <vector>

#include <prometheus/metric_family.h>

#include "server/api/backend.h"
#include "server/api/caller.h"

namespace linserve::server {

// Adds the figures of the logs and shadows in the caller's scope.
void AddLiveFamilies(Backend& backend, const Caller& caller,
                     std::vector<prometheus::MetricFamily>& page);

}  // namespace linserve::server
