#include "server/resources/serving_load.h"

#include <algorithm>
#include <ctime>
#include <utility>

namespace linserve::server {
namespace {

constexpr std::chrono::milliseconds kWindow(10);
constexpr std::chrono::seconds kUnaskedFor(1);
// Longer work has a turn, and was counted while it held it.
constexpr int64_t kBriefNanoseconds = 2'000'000;

}  // namespace

void ServingLoad::CountCall() {
  // Reading the thread's clock is a system call, which is spared while nothing trains.
  if (Clock::now() > since_.load() + kUnaskedFor) return;
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  thread_local int64_t last = 0;
  const int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  const int64_t used = now - std::exchange(last, now);
  if (used <= kBriefNanoseconds) nanoseconds_ += used;
}

double ServingLoad::Share() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (const std::chrono::nanoseconds age = now - since_.load(); age >= kWindow) {
    brief_cores_ = static_cast<double>(nanoseconds_.exchange(0)) / static_cast<double>(age.count());
    since_ = now;
  }
  const double cores = brief_cores_ + long_calls_;
  return std::min(cores / static_cast<double>(cores_), 1.0);
}

}  // namespace linserve::server
