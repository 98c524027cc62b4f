#include <future>
#include <set>

#include "server/registry/postgres_store.h"
#include "server/registry/registry.h"
#include "tests/harness/postgres.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

using harness::Eventually;
using harness::Postgres;

// Several registries on one database.
class SharedRegistry : public testing::Test {
 protected:
  std::unique_ptr<Registry> Open() const {
    return Registry::Open(OpenPostgresStore(url_).value(), /*cache_bytes=*/1).value();
  }

  static int64_t Add(Registry& registry, double slope, const RequestKey& request = {}) {
    return registry.Add(LineModel(slope), {"m", {"default"}, MoveCause::kTrain, request})
        .value()
        ->id.number;
  }

  // The slope of the version that is in memory, or 0. This never asks the database.
  static long SlopeInMemory(const Registry& registry, const char* model) {
    const VersionPtr version = registry.FindResident(ModelRef::Parse(model).value());
    return version ? std::lround(version->model.coefficients.at(0)) : 0;
  }

  const std::string url_ = Postgres::Shared().NewDatabase();
};

TEST_F(SharedRegistry, ServersThatStartAndWriteTogetherShareNumbersAndRequestIds) {
  const auto start_and_write = [&] {
    const auto registry = Open();
    std::vector<int64_t> numbers = {Add(*registry, 2, {"the same", "digest"})};
    while (numbers.size() < 6) numbers.push_back(Add(*registry, 2));
    return numbers;
  };
  std::future<std::vector<int64_t>> servers[4];
  for (auto& server : servers) server = std::async(std::launch::async, start_and_write);
  std::set<int64_t> given;
  for (auto& server : servers) {
    const std::vector<int64_t> numbers = server.get();
    EXPECT_EQ(numbers[0], 1);
    given.insert(numbers.begin(), numbers.end());
  }
  EXPECT_EQ(given.size(), 1 + 4 * 5);
  EXPECT_EQ(*given.rbegin(), 1 + 4 * 5);
}

TEST_F(SharedRegistry, ANewVersionOrAliasAnswersElsewhereAtOnce) {
  const auto here = Open();
  const auto there = Open();
  Add(*here, 2);
  EXPECT_TRUE(there->Find({"m", 0, "default"}).ok());
  Add(*here, 3);
  EXPECT_TRUE(there->Find({"m", 2}).ok());
  ASSERT_TRUE(here->SetAlias({"m", "staging"}, {1}).ok());
  EXPECT_TRUE(there->SetAlias({"m", "staging", 1}, {}).ok());
  EXPECT_EQ(here->SetAlias({"m", "staging", 1}, {2}).status().code(), absl::StatusCode::kAborted);
}

TEST_F(SharedRegistry, MovesAndDeletionsArriveUnaskedWithTheirVersionsInMemory) {
  const auto here = Open();
  const auto there = Open();
  for (const int slope : {1, 2, 3}) Add(*here, slope);
  ASSERT_TRUE(here->SetAlias({"m", "split"}, {1, 2, 0.5}).ok());
  ASSERT_TRUE(Eventually([&] { return there->AliasesOf("m").contains("split"); }));
  EXPECT_EQ(SlopeInMemory(*there, "m@1"), 1);
  EXPECT_EQ(SlopeInMemory(*there, "m@2"), 2);
  EXPECT_EQ(SlopeInMemory(*there, "m"), 3);

  ASSERT_TRUE(here->Delete({"m", 1}, /*force=*/true).ok());
  EXPECT_TRUE(Eventually([&] { return SlopeInMemory(*there, "m@1") == 0; }));
  EXPECT_EQ(there->AliasesOf("m").at("split"), AliasTarget{2});
  ASSERT_TRUE(here->DeleteAll("m").ok());
  EXPECT_TRUE(Eventually([&] { return SlopeInMemory(*there, "m") == 0; }));
}

TEST_F(SharedRegistry, AChangeArrivesThoughItsEntryInTheFeedIsLost) {
  const auto there = Open();
  Add(*there, 2);
  const VersionPtr before = there->FindResident({"m", 1});
  Postgres::Sql(url_,
                "SET search_path = linserve; BEGIN; UPDATE aliases SET alias = 'renamed';"
                "UPDATE moves SET alias = 'renamed'; DELETE FROM changes;"
                "INSERT INTO changes VALUES (20000, 1, 'other'); COMMIT");
  EXPECT_TRUE(Eventually([&] { return SlopeInMemory(*there, "m@renamed") == 2; }));
  EXPECT_EQ(there->FindResident({"m", 1}), before) << "it was loaded again";
}

TEST_F(SharedRegistry, AVersionThatTheDatabaseLostGivesWayToTheOneThatTakesItsNumber) {
  const auto there = Open();
  Add(*there, 2);
  // As after a failover to a standby that lagged: the same numbers, for another model.
  const std::string standby = Postgres::Shared().NewDatabase();
  Add(*Registry::Open(OpenPostgresStore(standby).value(), 1).value(), 5);
  const std::string dump = harness::RunProgram({Postgres::Program("pg_dump"), standby}).out;
  Postgres::Sql(url_, "BEGIN; DROP SCHEMA linserve CASCADE;\n" + dump + "COMMIT");
  EXPECT_TRUE(Eventually([&] { return SlopeInMemory(*there, "m@1") == 5; }));
}

TEST_F(SharedRegistry, ConnectionsThatTheDatabaseClosedAreReplacedUnnoticed) {
  const auto registry = Open();
  Postgres::Sql(url_,
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE application_name = 'linserve'");
  EXPECT_EQ(Add(*registry, 2), 1);
}

TEST_F(SharedRegistry, TheOwnerOfTheSchemaNeedsNoOtherRight) {
  Postgres::Sql(url_, fmt::format("CREATE ROLE humble LOGIN PASSWORD '{}';"
                                  "CREATE SCHEMA linserve AUTHORIZATION humble",
                                  Postgres::kPassword));
  const auto registry = Registry::Open(OpenPostgresStore(url_ + "?user=humble").value(), 1).value();
  EXPECT_EQ(Add(*registry, 2), 1);
}

}  // namespace
}  // namespace linserve::server
