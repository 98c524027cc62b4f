#include "server/api/training_pool.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include <oneapi/tbb/parallel_for.h>

#include "server/api/methods.h"
#include "server/resources/memory_budget.h"
#include "tests/harness/process.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

using harness::Eventually;

bool Never() { return false; }

TEST(TrainingPool, QueuesInOrderRefusesOverflowAndDropsTheCancelled) {
  TrainingPool pool({.running = 1, .queued = 3});
  std::promise<void> release;
  std::atomic<bool> cancelled = false;
  std::vector<int> order;
  const auto submit = [&](int id) {
    return std::async(std::launch::async, [&, id] {
      const auto fit = [&] {
        if (id == 0) release.get_future().wait();
        order.push_back(id);
      };
      return pool.Run(
          "", [&] { return id == 2 && cancelled; }, fit);
    });
  };
  std::vector<std::future<absl::Status>> runs;
  for (size_t id = 0; id < 4; ++id) {
    runs.push_back(submit(id));
    EXPECT_TRUE(Eventually([&] { return pool.running() == 1 && pool.queued() == id; }));
  }
  EXPECT_THAT(submit(4).get(),
              FailsWith(absl::StatusCode::kResourceExhausted, "--max-queued-trainings"));
  cancelled = true;
  EXPECT_EQ(runs[2].get().code(), absl::StatusCode::kCancelled);
  release.set_value();
  runs.clear();
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 3));
}

TEST(TrainingPool, RunningOutOfMemoryInAFitIsAnErrorAndFreesThePlace) {
  TrainingPool pool({.running = 1, .threads = 2});
  const auto fit = [] { tbb::parallel_for(0, 100, [](int) { throw std::bad_alloc(); }); };
  EXPECT_THAT(Guarded([&] { return pool.Run("", Never, fit); }),
              FailsWith(absl::StatusCode::kResourceExhausted, "out of memory"));
  EXPECT_TRUE(pool.Run("", Never, [] {}).ok());
}

TEST(TrainingPool, AFitsThreadsKeepTheirPriorityAndRunAsBatchWork) {
  const auto niceness = [] { return getpriority(PRIO_PROCESS, gettid()); };
  const int before = niceness();
  std::atomic<int> wrong = 0;
  const auto count_unless = [&](int policy) {
    tbb::parallel_for(
        0, 10'000, [&](int) { wrong += niceness() != before || sched_getscheduler(0) != policy; });
  };
  TrainingPool pool({.threads = 2, .nice = 10});
  ASSERT_TRUE(pool.Run("", Never, [&] { count_unless(SCHED_BATCH); }).ok());
  EXPECT_EQ(wrong, 0);
  count_unless(SCHED_OTHER);  // as a large prediction would, on the same workers
  EXPECT_EQ(wrong, 0);
}

// How often a thread that gives way goes to sleep in 20 ms. Other programs cannot cause that.
long PausesBeside(double serving_share, int nice) {
  const TrainingPool pool({.nice = nice, .serving_share = [=] { return serving_share; }});
  const auto sleeps = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const long before = sleeps();
  for (int step = 0; step < 20; ++step) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    while (std::chrono::steady_clock::now() <= end) {
    }
    pool.GiveWay();
  }
  return sleeps() - before;
}

TEST(TrainingPool, AFitPausesOnlyWhileCallsUseTheProcessors) {
  EXPECT_GE(PausesBeside(0.5, 10), 20);
  EXPECT_LT(PausesBeside(0, 10), 5);
  EXPECT_LT(PausesBeside(1, 0), 5);
}

TEST(ServingLoad, CountsLongCallsWhileTheyRunAndBriefOnesForAWhile) {
  ServingLoad load(4);
  EXPECT_EQ(load.Share(), 0);
  load.AddLongCalls(1);
  EXPECT_EQ(load.Share(), 0.25);
  load.AddLongCalls(-1);
  EXPECT_EQ(load.Share(), 0);
  EXPECT_TRUE(Eventually([&] {
    load.CountCall();
    return load.Share() > 0;
  }));
  EXPECT_TRUE(Eventually([&] { return load.Share() == 0; }));
}

TEST(MemoryBudget, ReservationsShareOneLimitAndGiveItBack) {
  MemoryBudget budget({.limit = 100, .name = "--max-training-memory"});
  MemoryBudget::Reservation first(budget, "the first");
  ASSERT_TRUE(first.Resize(60).ok());
  {
    MemoryBudget::Reservation second(budget, "the second");
    EXPECT_THAT(second.Resize(41),
                FailsWith(absl::StatusCode::kResourceExhausted, "--max-training-memory"));
    EXPECT_FALSE(second.Resize(SIZE_MAX).ok());
    EXPECT_TRUE(second.Resize(40).ok());
  }
  EXPECT_EQ(budget.used(), 60);
}

}  // namespace
}  // namespace linserve::server
