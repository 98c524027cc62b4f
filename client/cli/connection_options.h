#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace linserve::cli {

// How to reach the server.
struct ConnectionOptions {
  std::string server = "127.0.0.1:50051";
  std::string token;
  bool tls = false;
  // The contents of PEM files. Any of them turns TLS on.
  std::string ca_certificates;
  std::string client_certificate;
  std::string client_key;
};

// The flags that fill the options. Every command takes them.
std::vector<Flag> ConnectionFlags(ConnectionOptions& options);

// Runs `work` with a connection, for callers that have no need of gRPC's headers.
void RunConnected(const ConnectionOptions& options, const std::function<void(Connection&)>& work);

}  // namespace linserve::cli
