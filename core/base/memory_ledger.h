#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <utility>

#include <absl/status/status.h>

namespace linserve {

// Adds up the memory that the parts of a fit hold, and has it reserved before they allocate it.
// The reservation only grows, so what an early step asked for is still there for a later one. Safe
// to share between threads.
class MemoryLedger {
 public:
  // Gets each new total. Without it, everything is granted.
  using Reserve = std::function<absl::Status(size_t bytes)>;
  explicit MemoryLedger(Reserve reserve = {}) : reserve_(std::move(reserve)) {}

  // Makes room for `bytes` beside the present claims. That suits memory which is freed before the
  // next claim is made, and it lets a fit be refused now for what it would need later.
  absl::Status Require(double bytes) { return Add(0, bytes); }

 private:
  friend class MemoryClaim;
  absl::Status Add(double claimed, double required);

  Reserve reserve_;
  std::mutex mutex_;
  double claimed_ = 0;
  double reserved_ = 0;
};

// Memory that counts in a ledger for as long as this lives. With no ledger it does nothing.
class MemoryClaim {
 public:
  explicit MemoryClaim(MemoryLedger* ledger = nullptr) : ledger_(ledger) {}
  MemoryClaim(MemoryClaim&& other) noexcept { *this = std::move(other); }
  MemoryClaim& operator=(MemoryClaim&& other) noexcept;
  ~MemoryClaim() { Resize(0).IgnoreError(); }

  double bytes() const { return bytes_; }
  // Also requires `passing` bytes more. Keeps the old size if it fails.
  absl::Status Resize(double bytes, double passing = 0);

 private:
  MemoryLedger* ledger_ = nullptr;
  double bytes_ = 0;
};

}  // namespace linserve
