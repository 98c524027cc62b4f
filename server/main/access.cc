#include "server/main/access.h"

#include "server/log/log.h"

namespace linserve::server {

absl::Status CheckExposure(const ListenAddress& address, const Settings& settings) {
  if (address.loopback) return absl::OkStatus();
  if (settings.tokens.empty() && settings.tls.client_ca.empty() && !settings.no_auth) {
    return InvalidArgument(
        "refusing to let anyone who can reach {} train and delete models; give --tokens or "
        "--tls-client-ca, or --no-auth (LINSERVE_NO_AUTH=1) if the network is trusted",
        address.WithPort(address.port));
  }
  if (!settings.tokens.empty() && !settings.tls.enabled()) {
    Log(LogLevel::kWarning, "without --tls-cert, tokens cross the network in clear text");
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
