#include <filesystem>
#include <set>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

// Version N of "m" is the line of slope N, and the bare name serves version 3.
class Rollout : public testing::Test {
 protected:
  Rollout() {
    for (int slope = 1; slope <= 3; ++slope) client_.TrainLine("m", slope);
  }

  uint64_t Serves(const std::string& model) {
    return client_.PredictAtOne(model).response.version();
  }

  std::string Succeeds(const std::vector<std::string>& arguments, const std::string& input = "") {
    const harness::RunResult result = server_.Cli(arguments, {input});
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  std::string Fails(const std::vector<std::string>& arguments, const std::string& input = "") {
    const harness::RunResult result = server_.Cli(arguments, {input});
    EXPECT_EQ(result.exit_code, 1) << result.out;
    return result.err;
  }

  TestServer server_;
  Client client_{server_};
  harness::TempDir folder_;
};

TEST_F(Rollout, AnAliasMovesOnlyFromTheExpectedVersion) {
  EXPECT_EQ(Succeeds({"alias", "m@staging", "1", "--expect", "0"}),
            "m@staging serves version 1 (before: nothing).\n");
  EXPECT_THAT(client_
                  .Call(&Stub::SetAlias, R"({"name": "m", "alias": "staging",
                           "target": {"version": 3}, "expected_version": 2})")
                  .status,
              FailsWith(StatusCode::ABORTED, "points to version 1, but version 2 was expected"));
  EXPECT_EQ(Serves("m@staging"), 1);
  Succeeds({"alias", "m@staging", "2", "--expect", "1"});
  EXPECT_EQ(Serves("m@staging"), 2);
  Fails({"alias", "m@staging", "--delete", "--expect", "1"});
  Succeeds({"alias", "m@staging", "--delete"});
  EXPECT_EQ(Succeeds({"alias", "m"}), "alias,version,candidate,share\ndefault,3,,\n");
}

TEST_F(Rollout, BadAliasCommandsNameTheCauseAndChangeNothing) {
  EXPECT_THAT(Fails({"alias", "m@default", "9"}), HasSubstr("no version 9"));
  EXPECT_THAT(Fails({"alias", "m@default", "0"}), HasSubstr("needs a version"));
  EXPECT_THAT(Fails({"alias", "m@2", "1"}), HasSubstr("not an alias"));
  EXPECT_THAT(Fails({"alias", "m", "1"}), HasSubstr("m@default"));
  EXPECT_THAT(Fails({"alias", "m@default"}), HasSubstr("--delete"));
  EXPECT_THAT(Fails({"alias", "m@beta", "--delete"}), HasSubstr("no alias 'beta'"));
  EXPECT_THAT(Fails({"alias", "m@default", "1", "--share", "0.5"}), HasSubstr("candidate"));
  EXPECT_THAT(Fails({"alias", "m@default", "1", "--candidate", "2", "--share", "10"}),
              HasSubstr("below 1, not 10"));
  for (const char* command : {"alias", "history", "rollback", "export"}) {
    EXPECT_THAT(Fails({command, "other"}), HasSubstr("other")) << command;
  }
  EXPECT_EQ(Serves("m"), 3);
}

TEST_F(Rollout, RollbacksWalkBackAndTheHistoryRecordsThem) {
  EXPECT_EQ(Succeeds({"rollback", "m", "--expect", "3"}),
            "m@default serves version 2 (before: version 3).\n");
  Fails({"rollback", "m", "--expect", "3"});
  Succeeds({"rollback", "m"});
  EXPECT_THAT(Fails({"rollback", "m"}), HasSubstr("no earlier version"));
  EXPECT_EQ(Serves("m"), 1);
  Succeeds({"alias", "m@staging", "3"});
  EXPECT_THAT(Succeeds({"history", "m"}), HasSubstr("Z,alias,staging,3,,,,\n"));

  std::vector<std::string> moves;
  auto request =
      FromJson<v1::ListAliasMovesRequest>(R"({"name": "m", "alias": "default", "page_size": 2})");
  do {
    const auto page = client_.Call(&Stub::ListAliasMoves, request).value();
    for (const v1::AliasMove& move : page.moves()) {
      moves.push_back(fmt::format("{} {}", move.cause() == v1::MOVE_CAUSE_TRAIN ? "train" : "back",
                                  move.target().version()));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(moves, ElementsAre("back 1", "back 2", "train 3", "train 2", "train 1"));
}

TEST_F(Rollout, AliasesAreListedAPageAtATime) {
  Succeeds({"alias", "m@staging", "1"});
  auto request = FromJson<v1::ListAliasesRequest>(R"({"name": "m", "page_size": 1})");
  request.set_page_token(client_.Call(&Stub::ListAliases, request).value().next_page_token());
  const auto last = client_.Call(&Stub::ListAliases, request).value();
  EXPECT_EQ(last.aliases(0).alias(), "staging");
  EXPECT_EQ(last.next_page_token(), "");
}

TEST_F(Rollout, ASplitServesBothVersionsAndAKeyKeepsItsSide) {
  Succeeds({"alias", "m@default", "1", "--candidate", "2", "--share", "0.5"});
  std::set<uint64_t> without_key;
  std::map<uint64_t, std::string> key_of_version;
  auto request = FromJson<v1::PredictRequest>(R"({"model": "m", "rows": [{"x": 1}]})");
  for (int caller = 0; caller < 64; ++caller) {
    without_key.insert(Serves("m"));
    request.set_routing_key(std::to_string(caller));
    const uint64_t version = client_.Call(&Stub::Predict, request).value().version();
    EXPECT_EQ(client_.Call(&Stub::Predict, request).value().version(), version);
    key_of_version[version] = request.routing_key();
    EXPECT_EQ(client_.Call(&Stub::GetModel, R"({"model": "m"})").value().model().version(), 1);
  }
  EXPECT_THAT(without_key, ElementsAre(1, 2));
  for (const uint64_t version : {1, 2}) {
    EXPECT_EQ(
        Succeeds({"predict", "m", "-", "--routing-key", key_of_version.at(version)}, "x\n1\n"),
        Succeeds({"predict", fmt::format("m@{}", version), "-"}, "x\n1\n"));
  }
}

TEST_F(Rollout, ALargeModelMovesBetweenServersAsOneFile) {
  v1::TrainRequest wide = WideRequest(200'000);
  (*wide.mutable_tags())["owner"] = "me";
  client_.Call(&Stub::Train, wide).value();
  const std::string file = folder_.Path("wide.model");
  Succeeds({"export", "wide", file});
  ASSERT_GT(std::filesystem::file_size(file), 4 << 20);

  const TestServer other;
  const auto imported = other.Cli({"import", "copy", file, "--no-promote", "--alias", "staging"});
  EXPECT_EQ(imported.out, "Imported copy@1.\n") << imported.err;
  const auto copy = Client(other).Call(&Stub::GetModel, R"({"model": "copy@staging"})").value();
  EXPECT_EQ(copy.model().tags().at("owner"), "me");
  EXPECT_TRUE(other.Cli({"export", "copy@1"}).out == harness::ReadFile(file));
}

TEST_F(Rollout, ADamagedOrNewerImportIsRefused) {
  const std::string file = Succeeds({"export", "m@1"});
  std::string flipped = file;
  flipped.back() ^= 1;
  std::string newer = file;
  newer[8] = 99;
  EXPECT_THAT(Fails({"import", "m", "-"}, flipped), HasSubstr("checksum"));
  EXPECT_THAT(Fails({"import", "m", "-"}, file.substr(0, 100)), HasSubstr("checksum"));
  EXPECT_THAT(Fails({"import", "m", "-"}, ""), HasSubstr("damaged"));
  EXPECT_THAT(Fails({"import", "m", "-"}, newer), HasSubstr("format 99"));
  EXPECT_THAT(Fails({"import", "m", folder_.Path("absent")}), HasSubstr("No such file"));
  EXPECT_THAT(Fails({"import", "m", folder_.path()}), HasSubstr("cannot read"));
  EXPECT_EQ(Succeeds({"import", "m", "-"}, file),
            "Imported m@4.\nThe bare name m serves version 4.\n");
  EXPECT_NEAR(client_.PredictAtOne("m").value().values(0), 1, 1e-12);
}

}  // namespace
}  // namespace linserve::e2e
