#pragma once

#include <optional>

#include "server/http/route.h"

// The unary calls of the Connect protocol: POST /linserve.v1.ModelService/METHOD.
namespace linserve::server {

// Empty if the path names no method.
std::optional<Route> FindConnectRoute(const std::vector<Method>& methods,
                                      const HttpRequest& request);
// Whether the request's Content-Type is one of the protocol's.
bool HasConnectType(const HttpRequest& request);
std::string ConnectError(const Outcome& outcome);

}  // namespace linserve::server
