#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/base/status.h"
#include "server/net/listen_address.h"

namespace linserve::server {

// The descriptors that a port's connections leave to the registry, the certificates and the ports
// that leave fewer. HTTP leaves fewer, so that probes are answered after gRPC has had to stop.
inline constexpr int kDescriptorsLeftByGrpc = 64;
inline constexpr int kDescriptorsLeftByHttp = 32;

// Whether the process could open a descriptor and leave this many.
bool HasDescriptors(int left);

// Accepts a port's TCP connections on a thread of its own, and closes those for which the process
// has no descriptors to spare. gRPC's own listener, in Debian 12, stops for good at that point.
class Acceptor {
 public:
  struct Accepted {
    int listener = -1;
    int socket = -1;  // which does not block, and is now the receiver's
    std::string peer;
  };
  struct Options {
    ListenAddress address;
    int descriptors_left = 0;
    // Neither may throw.
    std::function<void(const Accepted&)> take;
    std::function<void()> turned_away;
  };
  static absl::StatusOr<std::unique_ptr<Acceptor>> Start(Options options);
  // Closes the port.
  ~Acceptor();

  int port() const { return port_; }

 private:
  explicit Acceptor(Options options);
  absl::Status Listen();
  int ListenOn(const char* host);
  void AcceptAll();
  void Accept(int listener);

  const Options options_;
  int port_;
  std::vector<int> sockets_;
  std::thread thread_;
};

}  // namespace linserve::server
