#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include <absl/status/status.h>

namespace linserve::server {

// How the calls of one method ended and how long they took. Counting takes no lock.
class CallCounts {
 public:
  static constexpr size_t kCodes = 17;
  // The upper ends of the buckets, in seconds. One more bucket has no end.
  static constexpr std::array kBounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                         0.025,  0.05,    0.1,    0.25,  0.5,    1.0,   2.5,
                                         5.0,    10.0,    30.0,   60.0,  300.0,  1800.0};

  void Add(absl::StatusCode code, std::chrono::duration<double> elapsed) {
    const auto bucket = std::ranges::lower_bound(kBounds, elapsed.count()) - kBounds.begin();
    ++buckets_[bucket];
    nanoseconds_ += std::chrono::duration_cast<std::chrono::nanoseconds>(elapsed).count();
    if (code != absl::StatusCode::kOk) ++failures_[static_cast<size_t>(code)];
  }

  uint64_t in_bucket(size_t i) const { return buckets_[i]; }
  double seconds() const { return static_cast<double>(nanoseconds_) / 1e9; }
  uint64_t failed_with(absl::StatusCode code) const { return failures_[static_cast<size_t>(code)]; }

 private:
  std::atomic<uint64_t> nanoseconds_ = 0;
  std::array<std::atomic<uint64_t>, kBounds.size() + 1> buckets_{};
  std::array<std::atomic<uint64_t>, kCodes> failures_{};
};

}  // namespace linserve::server
