#include "server/main/service.h"

#include <algorithm>
#include <utility>

#include "server/main/machine.h"
#include "server/main/model_folder.h"
#include "server/main/storage.h"

namespace linserve::server {

Service::Service(const Settings& settings, std::function<void()> purge)
    : settings_(settings),
      threads_(tbb::global_control::max_allowed_parallelism, settings.threads),
      capacity_(settings.limits.memory, settings.limits.message_bytes, settings.threads,
                std::move(purge),
                [most = std::max(settings.limits.memory, ThisMachine().memory)](size_t bytes) {
                  return HasRoom(bytes, most);
                }),
      training_memory_({.limit = settings.limits.training_memory,
                        .name = "--max-training-memory",
                        .whole = &capacity_.memory}),
      fits_(PoolOf(settings.limits.trainings, settings.limits.queued_trainings)),
      passes_(PoolOf(settings.limits.streams, 0)) {
  capacity_.long_calls_of_a_name = settings.limits.streams - settings.limits.streams / 4;
}

TrainingPool::Options Service::PoolOf(size_t running, size_t queued) {
  return {.running = running,
          .queued = queued,
          .threads = static_cast<int>(settings_.threads),
          .nice = settings_.training_nice,
          .serving_share = [this] { return capacity_.load.Share(); }};
}

absl::Status Service::Open() {
  ASSIGN_OR_RETURN(auto store, OpenStore(settings_));
  ASSIGN_OR_RETURN(registry_,
                   Registry::Open(std::move(store), settings_.model_cache_bytes, capacity_.memory));
  backend_.reset(
      new Backend{settings_.limits, *registry_, capacity_, training_memory_, fits_, passes_});
  methods_ = Methods(*backend_);
  if (settings_.models.empty()) return absl::OkStatus();
  MakeReadOnly(methods_);
  return LoadModelFolder(settings_.models, settings_.limits.model, *registry_);
}

}  // namespace linserve::server
