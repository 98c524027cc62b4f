#include "server/main/access.h"

#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>

#include <absl/strings/escaping.h>
#include <openssl/rand.h>

#include "io/whole_file.h"
#include "server/api/tokens.h"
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

absl::Status MakeDefaultTokens(const Settings& settings) {
  const std::string& path = settings.default_tokens;
  if (path.empty() || path != settings.tokens) return absl::OkStatus();
  try {
    if (std::filesystem::exists(path)) return absl::OkStatus();
    std::string secret(32, '\0');
    if (RAND_bytes(reinterpret_cast<unsigned char*>(secret.data()), 32) != 1) {
      return absl::InternalError("the system gives no random bytes for a token");
    }
    io::Draft draft(path, io::kPrivate);
    draft.Write("admin " + absl::BytesToHexString(secret) + "\n");
    draft.PublishAsNew();
    Log(LogLevel::kInfo, "made an admin token, which linserve-server --show-token prints");
  } catch (const std::system_error& error) {
    // Replicas that share the file may start together.
    if (error.code() == std::errc::file_exists) return absl::OkStatus();
    return InvalidArgument(
        "cannot make the tokens file {}: {}; give --tokens, or a writable volume", path,
        error.code().message());
  }
  return absl::OkStatus();
}

absl::Status ShowToken(const Settings& settings) {
  if (settings.tokens.empty()) return InvalidArgument("this server uses no tokens");
  RETURN_IF_ERROR(MakeDefaultTokens(settings));
  ASSIGN_OR_RETURN(const std::string token, ReadAdminToken(settings.tokens));
  std::cout << token << '\n';
  return absl::OkStatus();
}

}  // namespace linserve::server
