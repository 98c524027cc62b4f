#include "server/registry/periodic_task.h"

#include <exception>
#include <utility>

#include "server/log/log.h"

namespace linserve::server {

PeriodicTask::PeriodicTask(std::chrono::milliseconds pause, Messages messages,
                           std::function<absl::Status()> task)
    : pause_(pause), messages_(messages), task_(std::move(task)), thread_([this] { Repeat(); }) {}

PeriodicTask::~PeriodicTask() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

void PeriodicTask::Repeat() {
  for (bool was_ok = true;;) {
    if (std::unique_lock lock(mutex_); stop_.wait_for(lock, pause_, [&] { return stopping_; })) {
      return;
    }
    absl::Status status;
    try {
      status = task_();
    } catch (const std::exception& error) {
      status = absl::InternalError(error.what());
    }
    if (std::exchange(was_ok, status.ok()) == status.ok()) continue;
    if (status.ok()) {
      Log(LogLevel::kInfo, messages_.recovered);
    } else {
      Log(LogLevel::kError, messages_.failing, {{"error", std::string(status.message())}});
    }
  }
}

}  // namespace linserve::server
