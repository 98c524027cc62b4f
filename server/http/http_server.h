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

// The unary calls, health, metrics and the console over HTTP/1.1. Destroying it cancels the calls
// under way. While the backend drains it takes no new calls, but liveness and metrics still answer.
class HttpServer {
 public:
  struct Options {
    ListenAddress listen;
    TlsFiles tls;
    bool has_tokens = false;
  };
  // The methods, gate and backend must outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Options& options,
                                                           const std::vector<Method>& methods,
                                                           const Gate& gate, Backend& backend);
  virtual ~HttpServer() = default;

  // HOST:PORT, with the port that was really taken.
  virtual std::string address() const = 0;
  // Waits for the calls under way.
  virtual void AwaitCalls(std::chrono::steady_clock::time_point deadline) = 0;
};

}  // namespace linserve::server
