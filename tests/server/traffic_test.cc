#include <atomic>
#include <thread>

#include "core/drift/drift.h"
#include "server/api/traffic.h"
#include "server/registry/postgres_store.h"
#include "server/registry/sqlite_store.h"
#include "tests/harness/postgres.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

// The model is y = 2x, trained where x has the mean 1.5. Windows last a minute.
class TrafficInARegistry : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Traffic> Start(MemoryBudget& memory = MemoryBudget::Unlimited()) {
    return std::make_unique<Traffic>(*registry_, memory, 60, [this] { return now_.load(); });
  }

  absl::Status Send(Traffic& traffic, std::vector<double> x) const {
    const Table table = Table::Create({{"x", Numbers{std::move(x)}}}).value();
    return traffic.Predict(*version_, table, {}).status();
  }

  uint64_t MergedRows(const Traffic& traffic, int64_t seconds = 0) const {
    return traffic.Merged(*version_, seconds > 0 ? now_ - seconds : 0).value().counts.rows;
  }

  int64_t SavedWindows() const {
    int64_t count = -1;
    const auto read = [&](Transaction& transaction) {
      count = transaction.Query("SELECT count(*) FROM traffic", {}).value()[0][0].integer;
      return absl::OkStatus();
    };
    EXPECT_TRUE(registry_->store().Read(read).ok());
    return count;
  }

  harness::TempDir folder_;
  const std::unique_ptr<Registry> registry_ =
      Registry::Open(GetParam() == "SQLite"
                         ? OpenSqliteStore(folder_.path()).value()
                         : OpenPostgresStore(harness::Postgres::Shared().NewDatabase()).value(),
                     1 << 20)
          .value();
  const VersionPtr version_ = registry_->Add(LineModel(2), {"m"}).value();
  std::atomic<int64_t> now_ = 6000;
};

INSTANTIATE_TEST_SUITE_P(Stores, TrafficInARegistry, testing::Values("SQLite", "PostgreSQL"),
                         [](const auto& test) { return test.param; });

TEST_P(TrafficInARegistry, ProcessesMergeAndNoRowCountsTwice) {
  const auto first = Start();
  auto second = Start();
  ASSERT_TRUE(Send(*first, {1, 2}).ok());
  ASSERT_TRUE(first->Save().ok());
  ASSERT_TRUE(Send(*first, {3}).ok());
  ASSERT_TRUE(first->Save().ok());
  ASSERT_TRUE(Send(*second, {10}).ok());
  ASSERT_FALSE(Send(*second, {1, 1e308}).ok());
  EXPECT_EQ(MergedRows(*second), 4);
  second.reset();
  const Traffic::Recent recent = first->Merged(*version_, 0).value();
  EXPECT_EQ(recent.replicas, 2);
  EXPECT_EQ(recent.start, 6000);
  EXPECT_NEAR(DriftOf(version_->model, recent.counts).score_shifts[0], 2 * (4 - 1.5), 1e-9);

  ASSERT_TRUE(Send(*first, {1}).ok());
  ASSERT_TRUE(registry_->Delete(version_->id, false).ok());
  ASSERT_TRUE(first->Save().ok());
  EXPECT_EQ(SavedWindows(), 0);
}

TEST_P(TrafficInARegistry, OldWindowsLeaveMemoryAndTheStoreAndTheRestKeepToTheirRoom) {
  MemoryBudget memory({.limit = size_t{16} * 2000});
  const auto traffic = Start(memory);
  for (int window = 0; window < 30; ++window) {
    now_ += 60;
    ASSERT_TRUE(Send(*traffic, {1}).ok());
    ASSERT_TRUE(traffic->Save().ok());
    EXPECT_LE(memory.used(), 2000);
  }
  EXPECT_EQ(SavedWindows(), Traffic::kWindows);
  EXPECT_EQ(MergedRows(*traffic), Traffic::kWindows);
  now_ += 30;
  EXPECT_EQ(MergedRows(*traffic, 30), 1);
  EXPECT_EQ(MergedRows(*traffic, 31), 2);
  now_ += 60 * Traffic::kWindows;
  EXPECT_EQ(MergedRows(*traffic), 0);
  ASSERT_TRUE(traffic->Save().ok());
  EXPECT_EQ(memory.used(), 0);
}

TEST_P(TrafficInARegistry, AVersionWithoutRoomSaysSoUntilADeletionMakesRoom) {
  MemoryBudget memory({.limit = size_t{16} * 1000});
  const auto traffic = Start(memory);
  const VersionPtr other = registry_->Add(LineModel(3), {"other"}).value();
  const Table row = Table::Create({{"x", Numbers{std::vector{1.0}}}}).value();
  ASSERT_TRUE(traffic->Predict(*other, row, {}).ok());
  ASSERT_TRUE(Send(*traffic, {1, 2}).ok());
  ASSERT_TRUE(traffic->Save().ok());
  const DriftCounts elsewhere = Start()->Merged(*version_).value().counts;
  EXPECT_EQ(elsewhere.rows, 0);
  EXPECT_EQ(elsewhere.uncounted_rows, 2);

  ASSERT_TRUE(registry_->Delete(other->id, false).ok());
  ASSERT_TRUE(traffic->ForgetDeleted().ok());
  EXPECT_EQ(memory.used(), 0);
  ASSERT_TRUE(Send(*traffic, {1}).ok());
  const DriftCounts counts = traffic->Merged(*version_).value().counts;
  EXPECT_EQ(counts.rows, 1);
  EXPECT_EQ(counts.uncounted_rows, 0);
}

TEST_P(TrafficInARegistry, ASampleOfHeavyTrafficWeighsLateRowsLikeEarlyOnes) {
  const auto traffic = Start();
  for (const double x : {0.0, 3.0}) {
    const auto send = [&] {
      for (int i = 0; i < 50; ++i) EXPECT_TRUE(Send(*traffic, std::vector(500, x)).ok());
      EXPECT_TRUE(traffic->Save().ok());
    };
    const std::jthread threads[] = {std::jthread(send), std::jthread(send)};
  }
  const Drift drift = DriftOf(version_->model, traffic->Merged(*version_).value().counts);
  EXPECT_EQ(drift.rows, 100'000);
  EXPECT_NEAR(drift.effective_rows, 38'500, 3000);  // n^2 / (K + (n^2 - K^2) / 2K)
  // Seven standard errors. Without weights the shift would be -1.4.
  EXPECT_NEAR(drift.score_shifts[0], 0, 0.1);
}

}  // namespace
}  // namespace linserve::server
