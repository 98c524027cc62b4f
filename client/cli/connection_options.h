#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace linserve::cli {

// How to reach the server.
struct ConnectionOptions {
  std::string server = "127.0.0.1:50051";
};

// The flags that fill the options. Every command takes them.
std::vector<Flag> ConnectionFlags(ConnectionOptions& options);

// Runs `work` with a connection, for callers that have no need of gRPC's headers.
void RunConnected(const ConnectionOptions& options, const std::function<void(Connection&)>& work);

}  // namespace linserve::cli
