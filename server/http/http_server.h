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
#include "server/rpc/listen_address.h"

namespace linserve::server {

// The unary calls, health and metrics over HTTP/1.1. Destroying it cancels the calls under way.
class HttpServer {
 public:
  struct Options {
    ListenAddress listen;
    size_t threads = 1;
    TlsFiles tls;
    bool has_tokens = false;
  };
  // The methods, gate and backend must outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Options& options,
                                                           const std::vector<Method>& methods,
                                                           const Gate& gate,
                                                           const Backend& backend);
  virtual ~HttpServer() = default;

  // HOST:PORT, with the port that was really taken.
  virtual std::string address() const = 0;
  // Fails readiness and takes no new calls. Liveness and metrics still answer.
  virtual void StartDraining() = 0;
  // Waits for the calls under way.
  virtual void AwaitCalls(std::chrono::steady_clock::time_point deadline) = 0;
};

}  // namespace linserve::server
