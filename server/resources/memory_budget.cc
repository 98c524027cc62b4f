#include "server/resources/memory_budget.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "server/resources/busy.h"

namespace linserve::server {
namespace {

// A smaller reservation is not worth a question to the system.
constexpr size_t kLeastMeasured = size_t{1} << 20;
constexpr std::chrono::seconds kYouth(1);

double Mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

MemoryBudget& MemoryBudget::Unlimited() {
  static MemoryBudget budget({.limit = SIZE_MAX});
  return budget;
}

size_t MemoryBudget::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

absl::Status MemoryBudget::Grow(size_t from, size_t to, const char* what, bool wait) {
  RETURN_IF_ERROR(GrowHere(from, to, what, wait));
  if (options_.whole == nullptr) return absl::OkStatus();
  absl::Status status = options_.whole->Grow(from, to, what, wait);
  if (!status.ok()) ShrinkHere(to - from);
  return status;
}

absl::Status MemoryBudget::GrowHere(size_t from, size_t to, const char* what, bool wait) {
  const auto has_room = [&](size_t more) {
    return !options_.has_room || to < kLeastMeasured || options_.has_room(to - from + more);
  };
  if (options_.purge && !has_room(0)) options_.purge();
  std::unique_lock lock(mutex_);
  const auto within_limit = [&] { return to <= limit() - (used_ - from); };
  const auto fits = [&] {
    if (young_ > 0 && std::chrono::steady_clock::now() > young_until_) young_ = 0;
    return within_limit() && has_room(young_);
  };
  const bool may_fit_later = to <= limit() && options_.patience.count() > 0;
  if (!(wait && may_fit_later ? shrunk_.wait_for(lock, options_.patience, fits) : fits())) {
    if (within_limit()) {
      return Busy(fmt::format(
          "{} needs {:.1f} MiB of memory, and the process is too near the system's limit", what,
          Mebibytes(to)));
    }
    const std::string cause = fmt::format(
        "{} needs {:.1f} MiB of memory, and {} allows {:.1f} MiB, of which {:.1f} MiB are in use",
        what, Mebibytes(to), options_.name, Mebibytes(limit()), Mebibytes(used_ - from));
    return may_fit_later ? Busy(cause) : absl::ResourceExhaustedError(cause);
  }
  used_ += to - from;
  if (to - from >= limit() / 32) {
    young_ += to - from;
    young_until_ = std::chrono::steady_clock::now() + kYouth;
  }
  // A purge takes milliseconds, so it waits until there is something to gain.
  if (options_.purge && freed_ > std::max(limit() - used_, limit() / 32)) {
    freed_ = 0;
    lock.unlock();
    options_.purge();
  }
  return absl::OkStatus();
}

void MemoryBudget::ShrinkHere(size_t bytes) {
  const std::lock_guard lock(mutex_);
  used_ -= bytes;
  freed_ += bytes;
  if (bytes >= limit() / 32) young_ -= std::min(young_, bytes);
  shrunk_.notify_all();
}

MemoryBudget::Reservation::~Reservation() { Resize(0).IgnoreError(); }

absl::Status MemoryBudget::Reservation::Resize(size_t bytes, bool wait) {
  if (bytes > bytes_) RETURN_IF_ERROR(budget_.Grow(bytes_, bytes, what_, wait));
  for (auto* budget = &budget_; budget && bytes < bytes_; budget = budget->options_.whole) {
    budget->ShrinkHere(bytes_ - bytes);
  }
  bytes_ = bytes;
  return absl::OkStatus();
}

std::unique_ptr<MemoryBudget::Reservation> MemoryBudget::Reservation::Split(size_t bytes) {
  auto part = std::make_unique<Reservation>(budget_, what_);
  part->bytes_ = std::min(bytes, bytes_);
  bytes_ -= part->bytes_;
  return part;
}

}  // namespace linserve::server
