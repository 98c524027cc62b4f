#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <utility>

#include <absl/status/status.h>

#include "core/base/memory_ledger.h"

namespace linserve {

// Counts the passes and the memory of a fit, and tells it when to give up. Once it is cancelled,
// passes and solvers return early with meaningless values, so whoever started the work asks again
// before using them.
class Watch {
 public:
  explicit Watch(std::function<bool()> cancelled = {}, MemoryLedger::Reserve reserve = {})
      : cancelled_(std::move(cancelled)), memory_(std::move(reserve)) {}

  bool Cancelled() const { return cancelled_ && cancelled_(); }
  void CountPass() { passes_.fetch_add(1, std::memory_order_relaxed); }
  size_t passes() const { return passes_.load(); }
  MemoryLedger& memory() const { return memory_; }

 private:
  std::function<bool()> cancelled_;
  std::atomic<size_t> passes_ = 0;
  mutable MemoryLedger memory_;
};

// kCancelled once there is a watch and it is cancelled.
inline absl::Status StillWanted(const Watch* watch) {
  return watch != nullptr && watch->Cancelled() ? absl::CancelledError("training was cancelled")
                                                : absl::OkStatus();
}

// An empty claim in the ledger of a watch, if there is one.
inline MemoryClaim ClaimOn(const Watch* watch) {
  return MemoryClaim(watch == nullptr ? nullptr : &watch->memory());
}

}  // namespace linserve
