#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "core/base/status.h"

namespace linserve::server {

// Memory that is reserved before it is allocated. Safe to share between threads.
class MemoryBudget {
 public:
  struct Options {
    size_t limit = 0;
    const char* name = "";  // of the limit, in a refusal
    // A budget that every reservation here counts against too.
    MemoryBudget* whole = nullptr;
    // How long a reservation waits for others to end. With any patience, a refusal is Busy.
    std::chrono::milliseconds patience{0};
    // Makes the allocator return freed memory to the system. It is called before that memory and
    // the reserved memory together could pass the limit.
    std::function<void()> purge;
    // Whether the process, as the system measures it, has room for so many more bytes. Much that
    // it holds under load is in no reservation.
    std::function<bool(size_t)> has_room;
  };
  explicit MemoryBudget(Options options) : options_(std::move(options)) {}
  static MemoryBudget& Unlimited();

  size_t limit() const { return options_.limit; }
  size_t used() const;

  // A part of the budget, which goes back with this object. For one thread at a time.
  class Reservation {
   public:
    // `what` begins the message of a refusal: "the table".
    Reservation(MemoryBudget& budget, const char* what) : budget_(budget), what_(what) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    size_t bytes() const { return bytes_; }
    // Keeps the old size if the new one does not fit.
    absl::Status Resize(size_t bytes, bool wait = true);
    // Moves up to `bytes` into a reservation of their own.
    std::unique_ptr<Reservation> Split(size_t bytes);

   private:
    MemoryBudget& budget_;
    const char* what_;
    size_t bytes_ = 0;
  };

 private:
  absl::Status Grow(size_t from, size_t to, const char* what, bool wait);
  absl::Status GrowHere(size_t from, size_t to, const char* what, bool wait);
  void ShrinkHere(size_t bytes);

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable shrunk_;
  size_t used_ = 0;
  size_t freed_ = 0;  // since the last purge
  // Large reservations so young that the system may not yet see their memory in use.
  size_t young_ = 0;
  std::chrono::steady_clock::time_point young_until_;
};

}  // namespace linserve::server
