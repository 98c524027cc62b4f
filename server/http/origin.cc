#include "server/http/origin.h"

#include <arpa/inet.h>

#include <absl/strings/match.h>

namespace linserve::server {

absl::Status CheckOrigin(const HttpRequest& request, Role role) {
  // Browsers send Origin with every POST, and mark an address that the user typed as "none".
  const std::string_view origin = request.Header("origin");
  const std::string_view site = request.Header("sec-fetch-site");
  if (origin.empty() && (site.empty() || site == "none")) return absl::OkStatus();
  // Either scheme will do, since a proxy may have ended TLS.
  const std::string host(request.Header("host"));
  const bool own = origin.empty() || origin == "http://" + host || origin == "https://" + host;
  if (!own || (!site.empty() && site != "same-origin")) {
    return absl::PermissionDeniedError(
        "web pages of other origins may not call this server; the request's Origin or "
        "Sec-Fetch-Site header shows one");
  }
  const bool trains = request.path.starts_with("/csv/") && request.path.ends_with("/train");
  if (role <= Role::kMonitor || trains) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "web pages may make only the calls of the role monitor, and train on a file");
}

bool IsFromBrowser(const HttpRequest& request) {
  const auto has = [&](const char* name) { return request.headers.contains(name); };
  // A GET over plain HTTP has neither of the first two. Node.js sends Accept-Language too, but with
  // Sec-Fetch-Mode, which a browser never sends alone.
  return has("origin") || has("sec-fetch-site") ||
         (request.verb == "GET" && has("accept-language") && !has("sec-fetch-mode"));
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
      "without --tokens or TLS, the Host header must be localhost or an IP address");
}

}  // namespace linserve::server
