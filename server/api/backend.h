#pragma once

#include <atomic>
#include <cstdint>

#include "server/api/limits.h"
#include "server/api/prediction_counts.h"
#include "server/api/traffic.h"
#include "server/api/training_pool.h"
#include "server/live/recorder.h"
#include "server/registry/registry.h"
#include "server/resources/capacity.h"

namespace linserve::server {

// What the handlers work on.
struct Backend {
  // Whether new callers can connect and be served. Never waits.
  absl::Status CheckReady() const;

  const ServerLimits& limits;
  Registry& registry;
  Capacity& capacity;
  MemoryBudget& memory;  // the part of it that uploads, fits and evaluations may hold
  TrainingPool& pool;
  // For distributed fits and their passes. They wait for each other, so every stream has a place.
  TrainingPool& passes;
  PredictionCounts predictions;
  Traffic traffic{registry, capacity.memory, limits.drift_window_seconds};
  Recorder recorder{registry, capacity.memory};
  std::atomic<uint64_t> dropped_connections = 0;  // for want of room or descriptors
  std::atomic<bool> draining = false;
};

}  // namespace linserve::server
