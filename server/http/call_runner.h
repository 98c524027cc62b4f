#pragma once

#include <cstddef>

#include "server/http/route.h"

namespace linserve::server {

// Takes an admitted call from its body, of up to `most_bytes`, to its reply.
absl::StatusOr<HttpReply> RunHttpCall(const Route& route, const HttpRequest& request, Call& call,
                                      size_t most_bytes);

}  // namespace linserve::server
