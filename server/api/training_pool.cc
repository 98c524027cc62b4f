#include "server/api/training_pool.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include "server/resources/busy.h"

namespace linserve::server {
namespace {

// The first version of Linux's sched_attr, which glibc 2.36 lacks.
struct Scheduling {
  uint32_t size = sizeof(Scheduling);
  uint32_t policy = 0;
  uint64_t flags = 0;
  int32_t nice = 0;
  uint32_t priority = 0;
  uint64_t slice_nanoseconds = 0;
  uint64_t deadline = 0;
  uint64_t period = 0;
};

// Changes the calling thread's policy, unless the operator chose another for the server.
void ChangePolicy(uint32_t from, uint32_t to, uint64_t slice_nanoseconds) {
  Scheduling own;
  if (syscall(SYS_sched_getattr, 0, &own, sizeof(own), 0) != 0 || own.policy != from) return;
  own.policy = to;
  own.slice_nanoseconds = slice_nanoseconds;
  syscall(SYS_sched_setattr, 0, &own, 0);
}

// Threads in an arena run as batch work. They keep their share of the processors, but never take
// one from a call when they wake. From Linux 6.12 on, their long time slice also lets a call that
// wakes take theirs at once. Unlike niceness, a thread may undo this when it leaves.
class BatchScheduling : public tbb::task_scheduler_observer {
 public:
  explicit BatchScheduling(tbb::task_arena& arena) : task_scheduler_observer(arena) {
    arena.initialize();
    observe(true);
  }

  void on_scheduler_entry(bool /*is_worker*/) override {
    constexpr uint64_t kSliceNanoseconds = 10'000'000;  // the usual one is at most 3 ms
    ChangePolicy(SCHED_OTHER, SCHED_BATCH, kSliceNanoseconds);
  }
  void on_scheduler_exit(bool /*is_worker*/) override { ChangePolicy(SCHED_BATCH, SCHED_OTHER, 0); }
};

struct BatchArena {
  explicit BatchArena(int threads) : arena(threads), scheduling(arena) {}

  tbb::task_arena arena;
  BatchScheduling scheduling;
};

// Arenas are used again and never destroyed. A worker lingers in one after the fit, and oneTBB
// would neither report its exit nor free the record of an observer that had gone by then.
void RunAsBatch(int threads, const std::function<void()>& fit) {
  static std::mutex mutex;
  static auto& idle = *new std::multimap<int, BatchArena>;
  std::unique_lock lock(mutex);
  const auto found = idle.find(threads);
  auto own = idle.extract(found == idle.end() ? idle.emplace(threads, threads) : found);
  lock.unlock();
  const absl::Cleanup give_back = [&] {
    lock.lock();
    idle.insert(std::move(own));
  };
  own.mapped().arena.execute(fit);
}

}  // namespace

void TrainingPool::GiveWay() const {
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds kShortestRun(0.001);
  constexpr Seconds kLongestRun(0.005);  // after a longer gap, the thread was mostly not running
  constexpr Seconds kLongestPause(0.05);
  constexpr double kWeightOfANiceLevel = 1.25;  // as Linux has it
  if (options_.nice == 0 || !options_.serving_share) return;
  thread_local std::chrono::steady_clock::time_point resumed;
  const Seconds ran = std::chrono::steady_clock::now() - resumed;
  if (ran < kShortestRun) return;
  const double least = 1 / (1 + std::pow(kWeightOfANiceLevel, options_.nice));
  const double own = std::max(1 - options_.serving_share(), least);
  // A shorter pause would cost more than it gives.
  if (own < 0.95) {
    std::this_thread::sleep_for(
        std::min(std::min(ran, kLongestRun) * (1 - own) / own, kLongestPause));
  }
  resumed = std::chrono::steady_clock::now();
}

absl::Status TrainingPool::Run(const std::string& name, const std::function<bool()>& cancelled,
                               const std::function<void()>& fit) {
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(CheckRoomLocked(name));
  const auto place = names_.insert(name);
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    names_.erase(place);
  };
  RETURN_IF_ERROR(turns_.Take(name, {}, cancelled));
  const absl::Cleanup end_turn = [&] { turns_.GiveBack(name); };
  // With a thread of its own, the allocator's caches end with the fit.
  std::async(std::launch::async, [&] { RunAsBatch(options_.threads, fit); }).get();
  return absl::OkStatus();
}

absl::Status TrainingPool::CheckRoom(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return CheckRoomLocked(name);
}

absl::Status TrainingPool::CheckRoomLocked(const std::string& name) const {
  if (names_.count(name) < options_.running + options_.queued) return absl::OkStatus();
  return Busy(fmt::format("the training queue is full: --max-queued-trainings lets {} wait",
                          options_.queued));
}

}  // namespace linserve::server
