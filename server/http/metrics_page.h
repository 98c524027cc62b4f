#pragma once

#include <vector>

#include "server/api/backend.h"
#include "server/api/methods.h"
#include "server/http/exchange.h"

namespace linserve::server {

// The server's counts as they are now, in Prometheus's text format.
HttpReply MetricsPage(const std::vector<Method>& methods, Backend& backend);

}  // namespace linserve::server
