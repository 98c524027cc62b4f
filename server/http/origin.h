#pragma once

#include <string>

#include "server/api/methods.h"
#include "server/http/exchange.h"

namespace linserve::server {

// Refuses a request that a page of another origin made. The server's own page is the console, which
// reads and trains on files. It too is refused any other method that needs a `role` above monitor.
absl::Status CheckOrigin(const HttpRequest& request, Role role);

// Whether the request has a header that browsers add and that no page can take away.
bool IsFromBrowser(const HttpRequest& request);

// Refuses a Host that a stranger's DNS could have pointed at this machine: anything but an IP
// address, localhost or `own_name`.
absl::Status CheckHost(const HttpRequest& request, const std::string& own_name);

}  // namespace linserve::server
