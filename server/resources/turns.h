#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include <absl/functional/function_ref.h>

#include "core/base/status.h"

namespace linserve::server {

// Lets only a few calls do long work at once, and shares the turns fairly among callers' names. The
// next goes to the name that holds the fewest, and then to the one whose last turn is oldest.
// Within a name shorter work goes first, but only for a while, so that none waits for ever.
class Turns {
 public:
  explicit Turns(size_t count) : count_(count), free_(count) {}

  // Waits for a turn at work that may take this long. Gives up when `cancelled` turns true.
  absl::Status Take(const std::string& name, std::chrono::duration<double> work,
                    absl::FunctionRef<bool()> cancelled);
  void GiveBack(const std::string& name);
  // Runs `wait`, a wait for memory, and returns whether its caller still has its turn. It keeps the
  // turn so that no more calls start and wait for memory too, unless no other turn would be at
  // work.
  bool Idle(const std::string& name, absl::FunctionRef<void()> wait);
  size_t taken() const;
  size_t waiting() const;

 private:
  struct Share {
    size_t held = 0;
    uint64_t last_turn = 0;
  };
  struct Waiter {
    const Share* share;
    std::condition_variable* woken;
  };

  // The waiter that may take a turn now, or null.
  std::condition_variable* Next() const;
  void WakeNext() const;

  const size_t count_;
  std::atomic<size_t> idle_ = 0;
  mutable std::mutex mutex_;
  size_t free_;
  uint64_t turns_given_ = 0;
  std::map<std::string, Share> shares_;
  std::multimap<std::chrono::steady_clock::time_point, Waiter> queue_;
};

}  // namespace linserve::server
