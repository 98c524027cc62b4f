#pragma once

#include <atomic>
#include <cstddef>
#include <semaphore>

#include "server/api/limits.h"
#include "server/http/route.h"

namespace linserve::server {

// Takes an admitted call from its body to its reply, within the server's limits. Safe to share
// between threads.
class CallRunner {
 public:
  // `threads` is how many the process may keep busy.
  CallRunner(const ServerLimits& limits, size_t threads);

  absl::StatusOr<HttpReply> Run(const Route& route, const HttpRequest& request, Call& call);

 private:
  // Adds what it reads to `held_bytes_`, even if it fails.
  absl::Status ReadBody(const HttpRequest& request, std::string& body);

  const size_t message_bytes_;
  const size_t most_held_bytes_;
  std::atomic<size_t> held_bytes_ = 0;  // the bodies of all calls
  // A parsed message takes many times the room of its body, so few large ones are parsed at once.
  std::counting_semaphore<> large_turns_;
};

}  // namespace linserve::server
