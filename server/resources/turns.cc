#include "server/resources/turns.h"

#include <algorithm>
#include <utility>

#include <absl/cleanup/cleanup.h>

namespace linserve::server {
namespace {

constexpr std::chrono::milliseconds kCancellationLook(50);
// Work is overtaken by calls that arrive within this many times its own length, up to a limit.
constexpr double kOvertakenFor = 16;
constexpr std::chrono::duration<double> kLongestOvertaken(5);

}  // namespace

absl::Status Turns::Take(const std::string& name, std::chrono::duration<double> work,
                         absl::FunctionRef<bool()> cancelled) {
  const auto due =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(
                                             std::min(kOvertakenFor * work, kLongestOvertaken));
  std::condition_variable woken;
  std::unique_lock lock(mutex_);
  Share& share = shares_[name];
  const auto place = queue_.emplace(due, Waiter{.share = &share, .woken = &woken});
  const absl::Cleanup leave = [&] {
    queue_.erase(place);
    WakeNext();
  };
  while (!cancelled()) {
    if (Next() == &woken) {
      --free_;
      ++share.held;
      share.last_turn = ++turns_given_;
      return absl::OkStatus();
    }
    woken.wait_for(lock, kCancellationLook);
  }
  return absl::CancelledError("the call was cancelled");
}

void Turns::GiveBack(const std::string& name) {
  const std::lock_guard lock(mutex_);
  ++free_;
  --shares_[name].held;
  WakeNext();
}

bool Turns::Idle(const std::string& name, absl::FunctionRef<void()> wait) {
  const bool keeps = ++idle_ < count_;
  if (!keeps) {
    --idle_;
    GiveBack(name);
  }
  wait();
  if (keeps) --idle_;
  return keeps;
}

size_t Turns::waiting() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

size_t Turns::taken() const {
  const std::lock_guard lock(mutex_);
  return count_ - free_;
}

std::condition_variable* Turns::Next() const {
  if (free_ == 0 || queue_.empty()) return nullptr;
  const auto rank = [](const auto& entry) {
    return std::pair(entry.second.share->held, entry.second.share->last_turn);
  };
  return std::ranges::min_element(queue_, {}, rank)->second.woken;
}

void Turns::WakeNext() const {
  if (std::condition_variable* next = Next()) next->notify_one();
}

}  // namespace linserve::server
