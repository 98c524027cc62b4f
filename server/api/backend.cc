#include "server/api/backend.h"

#include "server/net/acceptor.h"

namespace linserve::server {

absl::Status Backend::CheckReady() const {
  if (draining) return absl::UnavailableError("the server is shutting down");
  if (HasDescriptors(kDescriptorsLeftByGrpc)) return absl::OkStatus();
  return absl::UnavailableError("the server has no descriptors for new connections");
}

}  // namespace linserve::server
