#pragma once

#include "server/http/exchange.h"

namespace linserve::server {

// Refuses a request that a web page made. The server has no pages, so every page is a stranger's.
absl::Status CheckOrigin(const HttpRequest& request);

// Refuses a Host that a stranger's DNS could have pointed at this machine: anything but an IP
// address, localhost or `own_name`.
absl::Status CheckHost(const HttpRequest& request, const std::string& own_name);

}  // namespace linserve::server
