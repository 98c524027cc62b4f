#include "server/net/listen_address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>

namespace linserve::server {
namespace {

bool IsLoopback(const addrinfo& address) {
  if (address.ai_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<sockaddr_in6*>(address.ai_addr)->sin6_addr);
  }
  return ntohl(reinterpret_cast<sockaddr_in*>(address.ai_addr)->sin_addr.s_addr) >> 24 == 127;
}

// The errno of binding the address, or 0.
int BindError(const addrinfo& address) {
  const int probe = socket(address.ai_family, address.ai_socktype, address.ai_protocol);
  if (probe < 0) return errno;
  const absl::Cleanup close_probe = [&] { close(probe); };
  const int on = 1;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  return bind(probe, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
}

// A listener is content if one of a name's addresses is free, which would let two servers share
// "localhost". So each address is tried here first.
int BindErrorOfAll(const addrinfo* addresses) {
  int error = 0;
  bool any_free = false;
  for (const addrinfo* address = addresses; address != nullptr; address = address->ai_next) {
    error = BindError(*address);
    if (error == EADDRINUSE) return error;
    any_free |= error == 0;
  }
  return any_free ? 0 : error;
}

}  // namespace

absl::StatusOr<ListenAddress> ListenAddress::Resolve(const std::string& text, const char* flag) {
  ListenAddress result;
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &result.port) || result.port < 0 ||
      result.port > 65535) {
    return InvalidArgument("{} must be HOST:PORT, such as 127.0.0.1:50051, not '{}'", flag, text);
  }
  const bool bracketed = text.front() == '[' && text[colon - 1] == ']';
  result.host = bracketed ? text.substr(1, colon - 2) : text.substr(0, colon);

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* addresses = nullptr;
  if (const int error = getaddrinfo(result.host.c_str(), std::to_string(result.port).c_str(),
                                    &hints, &addresses)) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {}: {}; check {}", text, gai_strerror(error), flag));
  }
  const absl::Cleanup free_addresses = [&] { freeaddrinfo(addresses); };
  if (const int error = BindErrorOfAll(addresses)) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {}: {}; give another {}", text, std::strerror(error), flag));
  }
  result.loopback = true;
  for (const addrinfo* address = addresses; address != nullptr; address = address->ai_next) {
    result.loopback &= IsLoopback(*address);
  }
  return result;
}

absl::StatusOr<ListenAddress> ListenAddress::ResolveForGrpc(const std::string& text) {
  constexpr std::string_view kScheme = "unix:";
  if (!text.starts_with(kScheme)) return Resolve(text, "--listen");
  const std::string path = text.substr(kScheme.size());
  sockaddr_un address{.sun_family = AF_UNIX};
  // gRPC reads the address as a URI.
  if (path.empty() || path.size() >= sizeof(address.sun_path) ||
      path.find_first_of("%?#") != std::string::npos) {
    return InvalidArgument("the path in --listen {} needs 1 to {} bytes, and no %, ? or #", text,
                           sizeof(address.sun_path) - 1);
  }
  // gRPC would replace the socket of a server that is running.
  path.copy(address.sun_path, path.size());
  const int probe = socket(AF_UNIX, SOCK_STREAM, 0);
  const absl::Cleanup close_probe = [&] { close(probe); };
  if (connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0) {
    return InvalidArgument("cannot listen on {}: it is in use; give another --listen", text);
  }
  return ListenAddress{.loopback = true, .socket_path = path};
}

std::string ListenAddress::WithPort(int actual_port) const {
  if (!socket_path.empty()) return "unix:" + socket_path;
  if (host.find(':') == std::string::npos) return fmt::format("{}:{}", host, actual_port);
  return fmt::format("[{}]:{}", host, actual_port);
}

}  // namespace linserve::server
