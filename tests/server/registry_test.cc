#include "server/registry/registry.h"

#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "server/registry/postgres_store.h"
#include "server/registry/sqlite_connection.h"
#include "server/registry/sqlite_store.h"
#include "tests/harness/files.h"
#include "tests/harness/postgres.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

using absl::StatusCode;

// Each test runs on each kind of store.
class RegistryTest : public testing::TestWithParam<std::string> {
 protected:
  RegistryTest() { Reopen(); }

  static bool OnPostgres() { return GetParam() == "PostgreSQL"; }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore() const {
    return OnPostgres() ? OpenPostgresStore(url_) : OpenSqliteStore(folder_.path());
  }

  void Reopen(size_t cache_bytes = 1 << 20) {
    registry_.reset();
    registry_ = Registry::Open(OpenStore().value(), cache_bytes).value();
  }

  int64_t Add(const std::string& name, std::vector<std::string> aliases = {"default"},
              const RequestKey& request = {}) {
    return registry_->Add(model_, {name, std::move(aliases), MoveCause::kTrain, request})
        .value()
        ->id.number;
  }

  absl::StatusOr<VersionPtr> Find(const std::string& model, const std::string& key = "") {
    return registry_->Find(ModelRef::Parse(model).value(), key);
  }

  // The version that answers, or 0.
  int64_t Serves(const std::string& model, const std::string& key = "") {
    const auto version = Find(model, key);
    return version.ok() ? (*version)->id.number : 0;
  }

  bool Resident(const char* model) {
    return registry_->FindResident(ModelRef::Parse(model).value()) != nullptr;
  }

  void Tamper(const char* sql) {
    if (OnPostgres()) {
      harness::Postgres::Sql(url_, std::string("SET search_path = linserve;") + sql);
      return;
    }
    auto connection =
        SqliteConnection::Open(folder_.Path("registry.sqlite3"), SqliteConnection::Mode::kExisting);
    ASSERT_TRUE(connection.value()->Script(sql).ok());
  }

  const StoredModel model_ = LineModel(2);
  harness::TempDir folder_;
  const std::string url_ = OnPostgres() ? harness::Postgres::Shared().NewDatabase() : "";
  std::unique_ptr<Registry> registry_;
};

INSTANTIATE_TEST_SUITE_P(Stores, RegistryTest, testing::Values("SQLite", "PostgreSQL"),
                         [](const auto& test) { return test.param; });

TEST(ModelRef, RefusesWhatIsNoNameVersionOrAlias) {
  for (const char* text : {"", "@1", "-a", "a b", "../a", "a@", "a@0", "a@-1", "a@1x", "a@1@2",
                           "a@_b", "a@99999999999999999999", "é"}) {
    EXPECT_EQ(ModelRef::Parse(text).status().code(), StatusCode::kInvalidArgument) << text;
  }
  EXPECT_TRUE(ModelRef::Parse(std::string(128, 'a')).ok());
  EXPECT_FALSE(ModelRef::Parse(std::string(129, 'a')).ok());
}

TEST_P(RegistryTest, NumbersAreNeverReused) {
  Add("m");
  Add("m");
  ASSERT_TRUE(registry_->DeleteAll("m").ok());
  Reopen();
  EXPECT_EQ(Add("m"), 3);
}

TEST_P(RegistryTest, SaysWhatIsNotFound) {
  Add("m", {});
  EXPECT_THAT(Find("other").status(), FailsWith(StatusCode::kNotFound, "no model 'other'"));
  EXPECT_THAT(Find("m@2").status(), FailsWith(StatusCode::kNotFound, "no version 2"));
  EXPECT_THAT(Find("m").status(), FailsWith(StatusCode::kNotFound, "no alias 'default'"));
}

TEST_P(RegistryTest, ARepeatedRequestMakesOneVersionAndMovesNothing) {
  EXPECT_EQ(Add("m", {"default"}, {"id", "digest"}), 1);
  Add("m");
  EXPECT_EQ(Add("m", {"default"}, {"id", "digest"}), 1);
  EXPECT_EQ(Serves("m"), 2);
  EXPECT_THAT(registry_->FindMadeBy({"id", "other"}).status(),
              FailsWith(StatusCode::kInvalidArgument, "already made m@1"));
  ASSERT_TRUE(registry_->Delete({"m", 1}, false).ok());
  EXPECT_THAT(registry_->FindMadeBy({"id", "digest"}).status(),
              FailsWith(StatusCode::kFailedPrecondition, "deleted"));
}

TEST_P(RegistryTest, ARequestIdMayHoldAnyCharacter) {
  for (const std::string& id : {std::string("a\0b", 3), std::string("a"), std::string("\\x61'é")}) {
    const int64_t number = Add("m", {}, {id, "digest"});
    EXPECT_EQ(registry_->FindMadeBy({id, "digest"}).value()->id.number, number);
  }
  EXPECT_EQ(Add("m"), 4);
}

TEST_P(RegistryTest, ListsNamesInTheOrderOfTheirBytes) {
  for (const char* name : {"b", "a_", "B", "a-z", "a"}) Add(name);
  std::vector<std::string> names;
  const auto listings = registry_->List("", {"B", 1}, 9).value();
  names.reserve(listings.size());
  for (const v1::ModelListing& listing : listings) names.push_back(listing.name());
  EXPECT_THAT(names, testing::ElementsAre("a", "a-z", "a_", "b"));
}

TEST_P(RegistryTest, AWriteThatFailsLeavesNothing) {
  registry_.reset();
  const auto store = OpenStore().value();
  EXPECT_FALSE(store
                   ->Write([](Transaction& transaction) {
                     EXPECT_EQ(Catalog(transaction).Add("m", "", "", {}).value(), 1);
                     return Catalog(transaction).Put({"m", 1}, "", "");
                   })
                   .ok());
  EXPECT_TRUE(store
                  ->Read([](Transaction& transaction) {
                    EXPECT_FALSE(Catalog(transaction).Has({"m", 1}).value());
                    return absl::OkStatus();
                  })
                  .ok());
}

TEST_P(RegistryTest, AFileLargerThanAnyBufferComesBackWhole) {
  StoredModel large = model_;
  large.provenance.tags["filler"] = std::string(20 << 20, 'x');
  ASSERT_TRUE(registry_->Add(large, {"m"}).ok());
  EXPECT_TRUE(registry_->ReadFile({"m", 1}).value() == EncodeModelFile(large).value());
  EXPECT_EQ(Add("m"), 2);
}

TEST_P(RegistryTest, AFileInPiecesComesBackWholeAndGoesWithItsVersion) {
  const std::string file = EncodeModelFile(model_).value();
  const auto write = [&](const Store::Work& work) {
    registry_.reset();
    EXPECT_TRUE(OpenStore().value()->Write(work).ok());
    Reopen();
  };
  write([&](Transaction& transaction) {
    return Catalog(transaction, /*largest_value=*/400).Add("m", "", file, {}).status();
  });
  EXPECT_EQ(registry_->ReadFile({"m", 1}).value(), file);
  EXPECT_EQ(Serves("m@1"), 1);
  write([](Transaction& transaction) {
    const char* count = "SELECT count(*) FROM model_pieces";
    EXPECT_GT(transaction.Query(count, {}).value()[0][0].integer, 8);
    EXPECT_TRUE(Catalog(transaction).Remove({"m", 1}).ok());
    EXPECT_EQ(transaction.Query(count, {}).value()[0][0].integer, 0);
    return absl::OkStatus();
  });
}

TEST_P(RegistryTest, ARegistryThatALaterReleaseMigratedStillOpens) {
  Tamper(
      "CREATE TABLE later (a BIGINT); INSERT INTO migrations SELECT max(number) + 1 FROM "
      "migrations");
  Reopen();
  EXPECT_EQ(Add("m"), 1);
}

TEST_P(RegistryTest, EvictsTheLeastRecentUnaliasedVersion) {
  for (int i = 0; i < 4; ++i) Add("m");
  Reopen(2 * Find("m").value()->memory->bytes());
  EXPECT_TRUE(Resident("m"));
  for (const char* model : {"m", "m@1", "m@2", "m@1", "m@3"}) ASSERT_NE(Serves(model), 0);
  EXPECT_TRUE(Resident("m"));
  EXPECT_TRUE(Resident("m@1"));
  EXPECT_FALSE(Resident("m@2"));
  EXPECT_TRUE(Resident("m@3"));
}

TEST_P(RegistryTest, ADamagedModelIsNamedAndTheOthersServe) {
  Add("good");
  Add("bad");
  Tamper("UPDATE model_files SET file = substr(file, 1, 99) WHERE name = 'bad'");
  Reopen();
  EXPECT_THAT(Find("bad").status(), FailsWith(StatusCode::kDataLoss, "bad@1 is damaged"));
  EXPECT_EQ(Serves("good"), 1);
  EXPECT_EQ(registry_->SetAlias({"bad", "next"}, {1}).status().code(), StatusCode::kDataLoss);
  EXPECT_TRUE(registry_->DeleteAll("bad").ok());
}

TEST_P(RegistryTest, ANewerRegistryIsRefusedByName) {
  Tamper(OnPostgres() ? "UPDATE format SET version = 9" : "PRAGMA user_version = 9");
  registry_.reset();
  EXPECT_THAT(OpenStore().status(), FailsWith(StatusCode::kFailedPrecondition, "is in format 9"));
}

TEST_P(RegistryTest, AKeyStaysOnItsSideAndWithTheCandidateAsItsShareGrows) {
  Add("m");
  Add("m");
  const auto keys_on_candidate = [&](double share) {
    EXPECT_TRUE(registry_->SetAlias({"m", "default"}, {1, 2, share}).ok());
    std::set<int> keys;
    for (int key = 0; key < 4000; ++key) {
      if (Serves("m", std::to_string(key)) == 2) keys.insert(key);
    }
    return keys;
  };
  const std::set<int> tenth = keys_on_candidate(0.1);
  EXPECT_NEAR(tenth.size(), 400, 4 * 19);  // four binomial standard deviations
  EXPECT_TRUE(std::ranges::includes(keys_on_candidate(0.5), tenth));
  Reopen();
  EXPECT_EQ(keys_on_candidate(0.1), tenth);
}

TEST_P(RegistryTest, ForcingOutOneSideOfASplitLeavesTheOther) {
  Add("m");
  Add("m");
  ASSERT_TRUE(registry_->SetAlias({"m", "default"}, {1, 2, 0.5}).ok());
  EXPECT_EQ(registry_->Delete({"m", 2}, false).code(), StatusCode::kFailedPrecondition);
  ASSERT_TRUE(registry_->Delete({"m", 1}, true).ok());
  EXPECT_EQ(registry_->AliasesOf("m").at("default"), AliasTarget{2});
}

TEST_P(RegistryTest, AnAliasAlwaysResolvesWhileItsVersionsAreReplaced) {
  Reopen(/*cache_bytes=*/1);
  Add("m");
  std::atomic<bool> done = false;
  std::atomic<int> failures = 0;
  std::thread reader([&] {
    for (; !done; std::this_thread::yield()) failures += Serves("m") == 0;
  });
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(registry_->Delete({"m", Add("m") - 1}, false).ok());
  done = true;
  reader.join();
  EXPECT_EQ(failures, 0);
}

// The registry's rules for one model, with an alias as a stack of the versions it has pointed to.
struct ToyRegistry {
  int64_t last = 0;
  std::set<int64_t> versions;
  std::map<std::string, std::vector<int64_t>> stacks;

  int64_t At(const std::string& alias) { return stacks[alias].empty() ? 0 : stacks[alias].back(); }

  bool Set(const std::string& alias, int64_t version) {
    if (version == 0 ? At(alias) == 0 : !versions.contains(version)) return false;
    if (At(alias) != version) stacks[alias].push_back(version);
    return true;
  }

  bool RollBack(const std::string& alias) {
    std::vector<int64_t> stack = stacks[alias];
    while (!stack.empty() && (stack.back() == At(alias) || !versions.contains(stack.back()))) {
      stack.pop_back();
    }
    if (!stack.empty()) stacks[alias] = stack;
    return !stack.empty();
  }

  std::vector<int64_t> Prune(size_t keep) {
    std::vector<int64_t> old(versions.begin(), versions.end());
    old.resize(old.size() - std::min(keep, old.size()));
    for (const auto& entry : stacks) {
      ToyRegistry copy = *this;
      std::erase(old, copy.At(entry.first));
      if (copy.RollBack(entry.first)) std::erase(old, copy.At(entry.first));
    }
    for (const int64_t version : old) Delete(version, false);
    return old;
  }

  bool Delete(int64_t version, bool force) {
    if (!versions.contains(version)) return false;
    for (const auto& entry : stacks) {
      if (At(entry.first) != version) continue;
      if (!force) return false;
      Set(entry.first, 0);
    }
    versions.erase(version);
    if (versions.empty()) stacks.clear();
    return true;
  }
};

TEST_P(RegistryTest, RandomOperationsAgreeWithAToyRegistry) {
  std::mt19937 random(1);
  std::map<std::string, ToyRegistry> toys;
  for (int step = 0; step < (OnPostgres() ? 300 : 1000); ++step) {
    SCOPED_TRACE(step);
    const std::string name = random() % 2 ? "a" : "b";
    const std::string alias = random() % 2 ? "default" : "staging";
    ToyRegistry& toy = toys[name];
    const int64_t version = std::max<int64_t>(1, toy.last + 1 - random() % 5);
    const bool coin = random() % 2;
    if (const int dice = random() % 40; dice < 10) {
      toy.versions.insert(++toy.last);
      toy.Set(alias, toy.last);
      ASSERT_EQ(Add(name, {alias}), toy.last);
    } else if (dice < 18) {
      const int64_t expected = coin ? toy.At(alias) : toy.last;
      ASSERT_EQ(registry_->SetAlias({name, alias, expected}, {version}).ok(),
                expected == toy.At(alias) && toy.Set(alias, version));
    } else if (dice < 20) {
      ASSERT_EQ(registry_->SetAlias({name, alias}, {}).ok(), toy.Set(alias, 0));
    } else if (dice < 29) {
      ASSERT_EQ(registry_->RollBack({name, alias}).ok(), toy.RollBack(alias));
    } else if (dice < 31) {
      const size_t keep = random() % 3;
      const auto pruned = registry_->Prune(name, keep, /*dry_run=*/false);
      ASSERT_EQ(pruned.ok(), !toy.versions.empty());
      ASSERT_EQ(pruned.value_or(Registry::Pruned{}).deleted, toy.Prune(keep));
    } else if (dice < 37) {
      ASSERT_EQ(registry_->Delete({name, version}, coin).ok(), toy.Delete(version, coin));
    } else if (dice < 38) {
      ASSERT_EQ(registry_->DeleteAll(name).ok(), !toy.versions.empty());
      toy = {toy.last};
    } else {
      Reopen(/*cache_bytes=*/1);
    }
    for (const char* each : {"default", "staging"}) {
      ASSERT_EQ(Serves(fmt::format("{}@{}", name, each)), toy.At(each));
    }
    ASSERT_EQ(Serves(fmt::format("{}@{}", name, version)) != 0, toy.versions.contains(version));
    const auto listed = registry_->List(name, {}, 1000);
    ASSERT_EQ(listed.ok() ? listed->size() : 0, toy.versions.size());
  }
}

}  // namespace
}  // namespace linserve::server
