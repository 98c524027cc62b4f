#include "server/api/training_pool.h"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <future>

#include <absl/cleanup/cleanup.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include "server/resources/busy.h"

namespace linserve::server {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll(50);

// Sets the niceness of each thread that enters an arena. On Linux that is per thread.
class ArenaNiceness : public tbb::task_scheduler_observer {
 public:
  ArenaNiceness(tbb::task_arena& arena, int nice) : task_scheduler_observer(arena), nice_(nice) {
    observe(true);
  }
  ~ArenaNiceness() override { observe(false); }

  void on_scheduler_entry(bool /*is_worker*/) override {
    setpriority(PRIO_PROCESS, gettid(), nice_);
  }

 private:
  int nice_;
};

}  // namespace

absl::Status TrainingPool::Run(const std::function<bool()>& cancelled,
                               const std::function<void()>& fit) {
  RETURN_IF_ERROR(TakeTurn(cancelled));
  const absl::Cleanup end_turn = [&] {
    const std::lock_guard lock(mutex_);
    --running_;
    changed_.notify_all();
  };
  // A thread cannot get its priority back, so each fit has a new one.
  std::async(std::launch::async, [&] {
    tbb::task_arena arena(options_.threads);
    arena.initialize();
    const ArenaNiceness niceness(arena, getpriority(PRIO_PROCESS, getpid()) + options_.nice);
    arena.execute(fit);
  }).get();
  return absl::OkStatus();
}

absl::Status TrainingPool::TakeTurn(const std::function<bool()>& cancelled) {
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(CheckRoomLocked());
  const auto place = queue_.emplace(queue_.end());
  const absl::Cleanup leave_queue = [&] {
    queue_.erase(place);
    changed_.notify_all();
  };
  while (!cancelled()) {
    if (place == queue_.begin() && running_ < options_.running) {
      ++running_;
      return absl::OkStatus();
    }
    changed_.wait_for(lock, kCancellationPoll);
  }
  return absl::CancelledError("the call was cancelled");
}

absl::Status TrainingPool::CheckRoom() const {
  const std::lock_guard lock(mutex_);
  return CheckRoomLocked();
}

absl::Status TrainingPool::CheckRoomLocked() const {
  if (running_ + queue_.size() < options_.running + options_.queued) return absl::OkStatus();
  return Busy(fmt::format("the training queue is full: --max-queued-trainings lets {} wait",
                          options_.queued));
}

size_t TrainingPool::running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

size_t TrainingPool::queued() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

}  // namespace linserve::server
