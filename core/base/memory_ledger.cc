#include "core/base/memory_ledger.h"

#include <algorithm>

#include "core/base/status.h"

namespace linserve {

absl::Status MemoryLedger::Add(double claimed, double required) {
  const std::lock_guard lock(mutex_);
  const double total = std::min(claimed_ + claimed + required, 1e18);
  if (reserve_ && claimed + required > 0 && total > reserved_) {
    RETURN_IF_ERROR(reserve_(static_cast<size_t>(total)));
    reserved_ = total;
  }
  claimed_ += claimed;
  return absl::OkStatus();
}

MemoryClaim& MemoryClaim::operator=(MemoryClaim&& other) noexcept {
  std::swap(ledger_, other.ledger_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

absl::Status MemoryClaim::Resize(double bytes, double passing) {
  if (ledger_ != nullptr) RETURN_IF_ERROR(ledger_->Add(bytes - bytes_, passing));
  bytes_ = bytes;
  return absl::OkStatus();
}

}  // namespace linserve
