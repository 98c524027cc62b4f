#include "server/resources/turns.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>

namespace linserve::server {
namespace {

constexpr std::chrono::milliseconds kCancellationLook(50);
// Work is overtaken by calls that arrive within this many times its own length, up to a limit.
constexpr double kOvertakenFor = 16;
constexpr std::chrono::duration<double> kLongestOvertaken(5);

}  // namespace

absl::Status Turns::Take(std::chrono::duration<double> work, absl::FunctionRef<bool()> cancelled) {
  const auto due =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(
                                             std::min(kOvertakenFor * work, kLongestOvertaken));
  std::condition_variable woken;
  std::unique_lock lock(mutex_);
  const auto place = queue_.emplace(due, &woken);
  const absl::Cleanup leave = [&] {
    queue_.erase(place);
    WakeFirst();
  };
  while (!cancelled()) {
    if (place == queue_.begin() && free_ > 0) {
      --free_;
      return absl::OkStatus();
    }
    woken.wait_for(lock, kCancellationLook);
  }
  return absl::CancelledError("the call was cancelled");
}

void Turns::GiveBack() {
  const std::lock_guard lock(mutex_);
  ++free_;
  WakeFirst();
}

bool Turns::Idle(absl::FunctionRef<void()> wait) {
  const bool keeps = ++idle_ < count_;
  if (!keeps) {
    --idle_;
    GiveBack();
  }
  wait();
  if (keeps) --idle_;
  return keeps;
}

size_t Turns::waiting() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

void Turns::WakeFirst() {
  if (free_ > 0 && !queue_.empty()) queue_.begin()->second->notify_one();
}

}  // namespace linserve::server
