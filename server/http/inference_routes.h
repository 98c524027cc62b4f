#pragma once

#include <optional>

#include "server/http/route.h"

// The Open Inference Protocol's routes under /v2, other than health.
namespace linserve::server {

bool IsInferencePath(std::string_view path);
// Empty if the path names no call. The request must outlive the route.
std::optional<Route> FindInferenceRoute(const std::vector<Method>& methods,
                                        const HttpRequest& request);
std::string InferenceError(const std::string& message);

}  // namespace linserve::server
