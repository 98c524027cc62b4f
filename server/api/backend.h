#pragma once

#include "server/api/limits.h"
#include "server/api/memory_budget.h"
#include "server/api/prediction_counts.h"
#include "server/api/training_pool.h"
#include "server/registry/registry.h"

namespace linserve::server {

// What the handlers work on.
struct Backend {
  const ServerLimits& limits;
  Registry& registry;
  MemoryBudget& memory;
  TrainingPool& pool;
  // For distributed fits and their passes. They wait for each other, so every stream has a place.
  TrainingPool& passes;
  PredictionCounts predictions;
};

}  // namespace linserve::server
