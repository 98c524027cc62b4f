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
  double fraction = 0;
};

// How the caller watches and bounds a fit. Every function is optional.
struct TrainContext {
  // Polled often, from any of the fit's threads. Once true, Train soon returns kCancelled.
  std::function<bool()> cancelled;
  // Called on the thread that called Train.
  std::function<void(const Progress&)> progress;
  // Called before features are built, with the most that the fit will hold beside the table. A
  // later call replaces the figure. An error ends the fit, with the feature count added.
  std::function<absl::Status(size_t bytes)> reserve_memory;
  Limits limits;
};

}  // namespace linserve
