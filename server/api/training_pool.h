#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "server/resources/turns.h"

namespace linserve::server {

// Runs a few fits at a time, on threads that yield to the server's calls. Beside other programs
// they have the server's own priority. Each name has a queue of its own, and the names take turns.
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
  explicit TrainingPool(Options options) : options_(std::move(options)), turns_(options_.running) {}

  // Waits for a turn and then for `fit`, whose exceptions pass through. Fails at once if the queue
  // is full, and gives up its place when `cancelled` turns true.
  absl::Status Run(const std::string& name, const std::function<bool()>& cancelled,
                   const std::function<void()>& fit);
  // A fit's threads call it often. It pauses them for the share of the time that calls are using.
  void GiveWay() const;
  // Whether Run would find a place now, so that an upload can be refused before it starts.
  absl::Status CheckRoom(const std::string& name) const;

  size_t running() const { return turns_.taken(); }
  size_t queued() const { return turns_.waiting(); }

 private:
  absl::Status CheckRoomLocked(const std::string& name) const;

  const Options options_;
  Turns turns_;
  mutable std::mutex mutex_;
  std::multiset<std::string> names_;  // of the fits that run or wait
};

}  // namespace linserve::server
