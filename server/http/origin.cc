#include "server/http/origin.h"

#include <arpa/inet.h>

#include <absl/strings/match.h>

namespace linserve::server {

absl::Status CheckOrigin(const HttpRequest& request) {
  // Browsers send Origin with every POST, and mark an address that the user typed as "none".
  const std::string_view site = request.Header("sec-fetch-site");
  if (request.Header("origin").empty() && (site.empty() || site == "none")) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "web pages may not call this server; the request has an Origin or Sec-Fetch-Site header");
}

absl::Status CheckHost(const HttpRequest& request, const std::string& own_name) {
  const std::string_view header = request.Header("host");
  if (header.empty() || header.starts_with('[')) return absl::OkStatus();
  const std::string host(header.substr(0, header.find(':')));
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1 ||
      absl::EqualsIgnoreCase(host, "localhost") || absl::EqualsIgnoreCase(host, own_name)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      "on loopback without --tokens or TLS, the Host header must be localhost or an IP address");
}

}  // namespace linserve::server
