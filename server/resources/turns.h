#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>

#include <absl/functional/function_ref.h>

#include "core/base/status.h"

namespace linserve::server {

// Lets only a few calls do long work at once, so that brief ones always find a processor. Shorter
// work goes first, but only for a while, so that none waits for ever.
class Turns {
 public:
  explicit Turns(size_t count) : count_(count), free_(count) {}

  // Waits for a turn at work that may take this long. Gives up when `cancelled` turns true.
  absl::Status Take(std::chrono::duration<double> work, absl::FunctionRef<bool()> cancelled);
  void GiveBack();
  // Runs `wait` for the holder of a turn, and returns whether it still has the turn. Keeping it
  // holds back others who would only join the wait, but one turn always stays at work.
  bool Idle(absl::FunctionRef<void()> wait);
  size_t waiting() const;

 private:
  void WakeFirst();

  const size_t count_;
  std::atomic<size_t> idle_ = 0;
  mutable std::mutex mutex_;
  size_t free_;
  std::multimap<std::chrono::steady_clock::time_point, std::condition_variable*> queue_;
};

}  // namespace linserve::server
