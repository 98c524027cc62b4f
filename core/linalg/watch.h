#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <utility>

#include <absl/status/status.h>

namespace linserve {

// Counts the passes of a fit and tells it when to give up. Once it is cancelled, passes and solvers
// return early with meaningless values, so whoever started the work asks again before using them.
class Watch {
 public:
  explicit Watch(std::function<bool()> cancelled = {}) : cancelled_(std::move(cancelled)) {}

  bool Cancelled() const { return cancelled_ && cancelled_(); }
  void CountPass() { passes_.fetch_add(1, std::memory_order_relaxed); }
  size_t passes() const { return passes_.load(); }

 private:
  std::function<bool()> cancelled_;
  std::atomic<size_t> passes_ = 0;
};

// kCancelled once there is a watch and it is cancelled.
inline absl::Status StillWanted(const Watch* watch) {
  return watch != nullptr && watch->Cancelled() ? absl::CancelledError("training was cancelled")
                                                : absl::OkStatus();
}

}  // namespace linserve
