#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace linserve::server {

// How much of the processors the server's calls are using, so that training can leave them that
// much. Safe to share between threads.
class ServingLoad {
 public:
  explicit ServingLoad(size_t cores) : cores_(cores) {}

  // A thread calls it for each call or message that it serves. It counts the thread's processor
  // time since the last, which takes in the transport's work.
  void CountCall();
  // A call counts as one processor while it has a turn at long work.
  void AddLongCalls(int count) { long_calls_ += count; }
  // From 0 to 1: the long calls under way, and the recent time of brief ones.
  double Share();

 private:
  using Clock = std::chrono::steady_clock;

  const size_t cores_;
  std::atomic<int> long_calls_ = 0;
  std::atomic<int64_t> nanoseconds_ = 0;  // since `since_`
  std::atomic<Clock::time_point> since_ = Clock::time_point();
  std::mutex mutex_;
  double brief_cores_ = 0;
};

}  // namespace linserve::server
