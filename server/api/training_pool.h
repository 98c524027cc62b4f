#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <utility>

#include "core/base/status.h"

namespace linserve::server {

// Runs a few fits at a time, in order of arrival, on threads that yield to the server's calls.
// Beside other programs they have the server's own priority.
class TrainingPool {
 public:
  struct Options {
    size_t running = 1;
    size_t queued = 0;
    int threads = 1;  // that one fit may use
    // Where calls want every processor, those threads keep the share that this niceness would give.
    int nice = 0;
    std::function<double()> serving_share;  // of the processors that calls are using
  };
  explicit TrainingPool(Options options) : options_(std::move(options)) {}

  // Waits for a turn and then for `fit`, whose exceptions pass through. Fails at once if the queue
  // is full, and gives up its place when `cancelled` turns true.
  absl::Status Run(const std::function<bool()>& cancelled, const std::function<void()>& fit);
  // A fit's threads call it often. It pauses them for the share of the time that calls are using.
  void GiveWay() const;
  // Whether Run would find a place now, so that an upload can be refused before it starts.
  absl::Status CheckRoom() const;

  size_t running() const;
  size_t queued() const;

 private:
  absl::Status TakeTurn(const std::function<bool()>& cancelled);
  absl::Status CheckRoomLocked() const;

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  size_t running_ = 0;
  std::list<char> queue_;  // a waiter's place is its node
};

}  // namespace linserve::server
