#include "server/http/http_call.h"

#include <cstdint>

#include <absl/strings/numbers.h>

namespace linserve::server {

bool HttpCall::Cancelled() const {
  // A fit asks far more often than a system call is worth.
  constexpr std::chrono::milliseconds kLookInterval(10);
  const Deadline now = std::chrono::steady_clock::now();
  if (now >= next_look_.load()) {
    next_look_ = now + kLookInterval;
    if (connection_.PeerHasGone()) gone_ = true;
  }
  return gone_ || now >= deadline_;
}

absl::Status HttpCall::ReadTimeout() {
  constexpr size_t kMostDigits = 10;
  const std::string text(Header("connect-timeout-ms"));
  if (text.empty()) return absl::OkStatus();
  uint64_t milliseconds = 0;
  if (text.size() > kMostDigits || !absl::SimpleAtoi(text, &milliseconds)) {
    return InvalidArgument("Connect-Timeout-Ms must be a number of up to {} digits", kMostDigits);
  }
  deadline_ = start + std::chrono::milliseconds(milliseconds);
  return absl::OkStatus();
}

}  // namespace linserve::server
