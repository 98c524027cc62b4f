#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <functional>

#include "core/base/limits.h"

namespace linserve {

// The values are those of the API's Stage.
enum class Stage { kPreparing = 2, kValidating, kFitting };

struct Progress {
  Stage stage = Stage::kPreparing;
  size_t step = 0;
  double fraction = 0;  // of the whole fit; it never falls
};

// How the caller watches and bounds a fit. Every function is optional.
struct TrainContext {
  // Polled often, from any of the fit's threads. Once true, Train soon returns kCancelled.
  std::function<bool()> cancelled;
  // Called from any of the fit's threads, one at a time.
  std::function<void(const Progress&)> progress;
  // Called with the most that the fit will hold beside the table, before it takes that much, and
  // from one of its threads at a time. A later call replaces the figure, and an error ends the fit.
  // The last figure has room for the model and for encoding it.
  std::function<absl::Status(size_t bytes)> reserve_memory;
  Limits limits;
};

}  // namespace linserve
