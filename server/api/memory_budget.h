#pragma once

#include <cstddef>
#include <mutex>

#include "core/base/status.h"

namespace linserve::server {

// The memory that all uploads, fits and evaluations may hold together.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t used() const;

  // A part of the budget, which goes back with this object. For one thread at a time.
  class Reservation {
   public:
    // `what` begins the message of a refusal: "the table".
    Reservation(MemoryBudget& budget, const char* what) : budget_(budget), what_(what) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    // Keeps the old size if the new one does not fit.
    absl::Status Resize(size_t bytes);

   private:
    MemoryBudget& budget_;
    const char* what_;
    size_t bytes_ = 0;
  };

 private:
  const size_t limit_;
  mutable std::mutex mutex_;
  size_t used_ = 0;
};

}  // namespace linserve::server
