#include "core/design/progress_meter.h"

#include <algorithm>
#include <cmath>

namespace linserve {

void ProgressMeter::Allot(double share) {
  const std::lock_guard lock(mutex_);
  from_ = shown_.fraction;
  to_ = std::lerp(from_, 1, share);
}

void ProgressMeter::Report(Stage stage, size_t step, double fraction) {
  if (!tell_) return;
  const std::lock_guard lock(mutex_);
  const double reached = std::lerp(from_, to_, std::clamp(fraction, 0.0, 1.0));
  shown_ = {.stage = stage,
            .step = stage == shown_.stage ? std::max(step, shown_.step) : step,
            .fraction = std::max(shown_.fraction, reached)};
  tell_(shown_);
}

// No solver knows how long its present step will take. So whenever the fit's age doubles, a tenth
// of what is left counts as done. That never reaches the end, and reports soon overtake it.
void ProgressMeter::Tick() {
  constexpr double kLeftAfterDoubling = 0.9;
  if (!tell_ || Clock::now() < next_tick_.load()) return;
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now < next_tick_.load()) return;
  const Clock::time_point last = next_tick_.exchange(now + kTick) - kTick;
  const auto age = [&](Clock::time_point time) {
    return 1 + std::chrono::duration<double>(time - start_).count();
  };
  const double left = std::pow(kLeftAfterDoubling, std::log2(age(now) / age(last)));
  shown_.fraction = 1 - (1 - shown_.fraction) * left;
  tell_(shown_);
}

}  // namespace linserve
