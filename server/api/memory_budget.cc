#include "server/api/memory_budget.h"

namespace linserve::server {
namespace {

double Mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

size_t MemoryBudget::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

MemoryBudget::Reservation::~Reservation() { Resize(0).IgnoreError(); }

absl::Status MemoryBudget::Reservation::Resize(size_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  const size_t others = budget_.used_ - bytes_;
  if (bytes > budget_.limit_ - others) {
    return ResourceExhausted(
        "{} needs {:.1f} MiB of memory, and --max-training-memory allows {:.1f} MiB, of which "
        "{:.1f} MiB are in use",
        what_, Mebibytes(bytes), Mebibytes(budget_.limit_), Mebibytes(others));
  }
  bytes_ = bytes;
  budget_.used_ = others + bytes;
  return absl::OkStatus();
}

}  // namespace linserve::server
