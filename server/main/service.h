#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <oneapi/tbb/global_control.h>

#include "server/api/backend.h"
#include "server/api/methods.h"
#include "server/main/settings.h"

namespace linserve::server {

// All of a server but its transports: the registry, the budgets and the methods that work on them.
class Service {
 public:
  // `purge` gives the allocator's free memory back to the system.
  Service(const Settings& settings, std::function<void()> purge);

  // Opens the registry. Nothing else may be used before this has passed.
  absl::Status Open();

  Backend& backend() { return *backend_; }
  std::vector<Method>& methods() { return methods_; }

 private:
  TrainingPool::Options PoolOf(size_t running, size_t queued);

  const Settings settings_;
  const tbb::global_control threads_;
  Capacity capacity_;
  std::unique_ptr<Registry> registry_;
  MemoryBudget training_memory_;
  TrainingPool fits_;
  TrainingPool passes_;
  std::unique_ptr<Backend> backend_;
  std::vector<Method> methods_;
};

}  // namespace linserve::server
