#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "server/api/backend.h"
#include "server/api/gate.h"
#include "server/api/methods.h"
#include "server/api/tls_files.h"
#include "server/net/listen_address.h"

namespace linserve::server {

// The methods over gRPC, with the standard health and reflection services.
class GrpcServer {
 public:
  struct Options {
    ListenAddress listen;
    std::string health_socket;  // a Unix socket that serves only health, or empty
    TlsFiles tls;
  };
  // The methods, gate and backend must outlive the server.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const Options& options,
                                                           const std::vector<Method>& methods,
                                                           const Gate& gate, Backend& backend);
  virtual ~GrpcServer() = default;

  // HOST:PORT, with the port that was really taken.
  virtual std::string address() const = 0;
  // Takes no new calls, and waits for those under way. After `grace` it cancels them. The backend
  // must be draining.
  virtual void Drain(std::chrono::seconds grace) = 0;
};

// Asks the server behind a health socket whether it is serving.
absl::Status CheckHealth(const std::string& health_socket);

}  // namespace linserve::server
