#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <utility>

#include "core/design/context.h"

namespace linserve {

// Joins the reports of a fit's searches and solvers into one fraction that only rises.
class ProgressMeter {
 public:
  explicit ProgressMeter(std::function<void(const Progress&)> tell) : tell_(std::move(tell)) {}

  // The reports that follow cover this share of what is left.
  void Allot(double share);
  // `fraction` is of the last allotment.
  void Report(Stage stage, size_t step, double fraction);
  // Any thread calls it as it works. Between reports, it moves the fraction on with the time.
  void Tick();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kTick{250};

  const std::function<void(const Progress&)> tell_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<Clock::time_point> next_tick_ = start_ + kTick;
  std::mutex mutex_;
  Progress shown_;
  // Until the first allotment, reports are of validation, which is most of a fit.
  double from_ = 0;
  double to_ = 0.75;
};

}  // namespace linserve
