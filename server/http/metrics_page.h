#pragma once

#include <vector>

#include "server/api/backend.h"
#include "server/api/gate.h"
#include "server/api/methods.h"
#include "server/http/exchange.h"

namespace linserve::server {

// The server's counts that the caller may see, in Prometheus's text format.
HttpReply MetricsPage(const std::vector<Method>& methods, const Gate& gate, Backend& backend,
                      const Caller& caller);

}  // namespace linserve::server
