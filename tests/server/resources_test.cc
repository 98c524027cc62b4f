#include <atomic>
#include <chrono>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "linserve/v1/prediction.pb.h"
#include "server/codec/wire_census.h"
#include "server/net/call_threads.h"
#include "server/resources/busy.h"
#include "server/resources/capacity.h"
#include "tests/harness/json_message.h"
#include "tests/harness/process.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

TEST(MemoryBudget, APartCountsAgainstTheWholeWhoseRefusalIsBusyOnlyIfWaitingCouldHelp) {
  MemoryBudget whole({.limit = 100, .name = "the whole", .patience = std::chrono::minutes(2)});
  MemoryBudget part({.limit = 200, .name = "the part", .whole = &whole});
  MemoryBudget::Reservation first(whole, "the first");
  MemoryBudget::Reservation second(part, "the second");
  ASSERT_TRUE(first.Resize(60).ok());
  EXPECT_TRUE(IsBusy(second.Resize(50, /*wait=*/false)));
  EXPECT_FALSE(IsBusy(second.Resize(101)));
  EXPECT_EQ(part.used(), 0);

  auto waiting = std::async(std::launch::async, [&] { return second.Resize(50); });
  first.Split(10).reset();
  EXPECT_TRUE(waiting.get().ok());
  EXPECT_EQ(whole.used(), 100);
}

TEST(MemoryBudget, WhatTheProcessHasNoRoomForIsBusyUnlessAPurgeMakesTheRoom) {
  constexpr size_t kMebibyte = size_t{1} << 20;
  size_t room = 0;
  size_t freed = 4 * kMebibyte;
  MemoryBudget budget({.limit = 100 * kMebibyte,
                       .purge = [&] { room += std::exchange(freed, 0); },
                       .has_room = [&](size_t bytes) { return bytes <= room; }});
  MemoryBudget::Reservation large(budget, "the large");
  EXPECT_TRUE(large.Resize(3 * kMebibyte).ok());
  EXPECT_TRUE(IsBusy(large.Resize(8 * kMebibyte)));
  EXPECT_EQ(budget.used(), 3 * kMebibyte);
  room = 0;
  EXPECT_TRUE(MemoryBudget::Reservation(budget, "the small").Resize(1000).ok());
}

TEST(Turns, TheLastTurnAtWorkIsGivenBackDuringAWait) {
  Turns turns(2);
  const auto take = [&] {
    int looks = 0;
    return turns.Take("", {}, [&] { return looks++ > 0; }).ok();
  };
  ASSERT_TRUE(take() && take());
  EXPECT_TRUE(turns.Idle("", [&] {
    EXPECT_FALSE(take());
    EXPECT_FALSE(turns.Idle("", [&] { EXPECT_TRUE(take()); }));
  }));
}

TEST(Turns, ShorterWorkGoesFirstAndTheCancelledLeave) {
  Turns turns(1);
  ASSERT_TRUE(turns.Take("", {}, [] { return false; }).ok());
  std::atomic<bool> cancelled = false;
  std::vector<int> order;
  std::vector<std::future<void>> callers;
  for (const int seconds : {60, 30, 0}) {
    callers.push_back(std::async(std::launch::async, [&, seconds] {
      const auto gone = [&] { return seconds == 30 && cancelled; };
      if (!turns.Take("", std::chrono::seconds(seconds), gone).ok()) return;
      order.push_back(seconds);
      turns.GiveBack("");
    }));
    EXPECT_TRUE(harness::Eventually([&] { return turns.waiting() == callers.size(); }));
  }
  cancelled = true;
  callers[1].get();
  turns.GiveBack("");
  callers.clear();
  EXPECT_THAT(order, testing::ElementsAre(0, 60));
}

TEST(Turns, NamesTakeTurnsHoweverManyCallsOneHasWaiting) {
  Turns turns(1);
  const auto never = [] { return false; };
  ASSERT_TRUE(turns.Take("a", {}, never).ok());
  std::string order;
  std::vector<std::future<void>> callers;
  for (const std::string name : {"a", "a", "a", "b", "b", "c"}) {
    callers.push_back(std::async(std::launch::async, [&, name] {
      ASSERT_TRUE(turns.Take(name, {}, never).ok());
      order += name;
      turns.GiveBack(name);
    }));
    EXPECT_TRUE(harness::Eventually([&] { return turns.waiting() == callers.size(); }));
  }
  turns.GiveBack("a");
  callers.clear();
  EXPECT_EQ(order, "bcabaa");
}

TEST(CallThreads, RunEveryTaskOnNoMoreThreadsThanAllowed) {
  std::atomic<int> running = 0;
  std::atomic<int> done = 0;
  {
    CallThreads threads(3);
    for (int i = 0; i < 300; ++i) {
      threads.Run([&] {
        EXPECT_LE(++running, 3);
        std::this_thread::yield();
        --running;
        ++done;
      });
    }
  }
  EXPECT_EQ(done, 300);
}

TEST(WireCensus, EstimatesWhatProtobufAllocatesWithinAFactorOfTwo) {
  const auto repeated = [](const std::string& start, const std::string& item, const char* end) {
    std::string json = start + item;
    for (int i = 1; i < 20'000; ++i) json += "," + item;
    return harness::FromJson<v1::PredictRequest>(json + end).SerializeAsString();
  };
  const std::string column = R"({"table": {"columns": [{)";
  for (const std::string& bytes :
       {repeated(R"({"rows": [)", R"({"a": 1, "b": "level", "c": 2, "d": null})", "]}"),
        repeated(column + R"("integers": {"values": [)", "1", "]}}]}}"),
        repeated(column + R"("strings": {"values": [)", R"("a")", "]}}]}}")}) {
    google::protobuf::Arena arena;
    ASSERT_TRUE(v1::PredictRequest::default_instance().New(&arena)->ParseFromString(bytes));
    const size_t estimate = CountWire(*v1::PredictRequest::descriptor(), bytes).ParsedBytes();
    EXPECT_THAT(static_cast<double>(estimate) / static_cast<double>(arena.SpaceAllocated()),
                testing::AllOf(testing::Gt(0.7), testing::Lt(2)));
  }
}

}  // namespace
}  // namespace linserve::server
