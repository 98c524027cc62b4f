#pragma once

#include <string>

#include "core/base/status.h"

namespace linserve::server {

struct ListenAddress {
  // Reads HOST:PORT, with an IPv6 host in brackets, and checks that the port is free. Port 0 asks
  // for any. Errors name `flag`.
  static absl::StatusOr<ListenAddress> Resolve(const std::string& text, const char* flag);
  // The same for --listen, which may also be unix:PATH.
  static absl::StatusOr<ListenAddress> ResolveForGrpc(const std::string& text);

  std::string WithPort(int actual_port) const;

  std::string host;  // without brackets
  int port = 0;
  bool loopback = false;    // whether only this machine can connect
  std::string socket_path;  // in place of the host and the port
};

}  // namespace linserve::server
