#include <future>
#include <latch>
#include <optional>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"
#include "tests/harness/postgres.h"

namespace linserve::e2e {
namespace {

// Asks to promote a version of "m" on rows of y = 10 x. Version N is the line of slope N, so each
// beats those before it.
v1::PromoteRequest PromotionOf(int version) {
  v1::PromoteRequest request;
  request.set_model(fmt::format("m@{}", version));
  *request.mutable_table() = LineRequest("m", 10, /*rows=*/40).table();
  return request;
}

// A PromoteStream call that has sent its rows, and has not yet ended its upload.
class PromotionJob {
 public:
  PromotionJob(const Client& client, const v1::PromoteRequest& request)
      : stream_(client.stub().PromoteStream(&context_)) {
    v1::PromoteStreamRequest message;
    *message.mutable_request() = request;
    EXPECT_TRUE(stream_->Write(message));
  }

  Reply<v1::PromoteResponse> Finish(bool cancel = false) {
    if (cancel) {
      context_.TryCancel();
    } else {
      stream_->WritesDone();
    }
    Reply<v1::PromoteResponse> reply;
    for (v1::PromoteStreamResponse part; stream_->Read(&part);) reply.response = part.response();
    reply.status = stream_->Finish();
    return reply;
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::PromoteStreamRequest, v1::PromoteStreamResponse>>
      stream_;
};

void PointDefaultAt(const Client& client, int version) {
  const std::string request =
      fmt::format(R"({{"name": "m", "alias": "default", "target": {{"version": {}}}}})", version);
  client.Call(&Stub::SetAlias, request).value();
}

void TrainThreeLines(const Client& client) {
  for (int slope = 1; slope <= 3; ++slope) client.TrainLine("m", slope);
  PointDefaultAt(client, 1);
}

class RivalPromotions : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Stores, RivalPromotions,
                         testing::Values("SQLite", "PostgreSQL", "TwoReplicas"),
                         [](const auto& test) { return test.param; });

TEST_P(RivalPromotions, CannotBothWin) {
  std::vector<std::string> flags;
  if (GetParam() != "SQLite") flags = {"--store", harness::Postgres::Shared().NewDatabase()};
  const TestServer server(flags);
  std::optional<TestServer> replica;
  if (GetParam() == "TwoReplicas") replica.emplace(flags);
  const Client first(server);
  const Client second(replica ? *replica : server);
  TrainThreeLines(first);
  for (int round = 0; round < 10; ++round) {
    SCOPED_TRACE(round);
    PointDefaultAt(first, 1);
    // Both mean to beat version 1, as both clients say, and both would.
    std::latch ready(2);
    const auto race = [&](const Client& client, int version) {
      v1::PromoteRequest request = PromotionOf(version);
      request.set_expected_version(1);
      PromotionJob job(client, request);
      ready.arrive_and_wait();
      return job.Finish();
    };
    auto rival = std::async(std::launch::async, race, std::cref(second), 3);
    const auto own = race(first, 2);
    const auto other = rival.get();
    ASSERT_NE(own.status.ok(), other.status.ok());
    const auto& winner = own.status.ok() ? own : other;
    const auto& loser = own.status.ok() ? other : own;
    EXPECT_EQ(winner.response.outcome(), v1::PROMOTION_OUTCOME_PROMOTED);
    EXPECT_THAT(loser.status, FailsWith(StatusCode::ABORTED, "version 1 was expected"));
    const auto history = second.Call(&Stub::ListAliasMoves, R"({"name": "m"})").value();
    EXPECT_EQ(history.moves(0).target().version(), own.status.ok() ? 2 : 3);
    EXPECT_EQ(history.moves(0).evidence().SerializeAsString(),
              winner.response.result().comparison().SerializeAsString());
    EXPECT_EQ(history.moves(1).target().version(), 1);
    EXPECT_FALSE(history.moves(1).has_evidence());
  }
}

// Whichever the server sees first, the stream never replaces a version that it did not beat.
TEST(Promotion, HoldsToTheVersionThatItCompared) {
  const TestServer server;
  const Client client(server);
  TrainThreeLines(client);
  PromotionJob job(client, PromotionOf(2));
  EXPECT_EQ(client.Call(&Stub::Promote, PromotionOf(3)).value().outcome(),
            v1::PROMOTION_OUTCOME_PROMOTED);
  const auto late = job.Finish();
  EXPECT_TRUE(late.status.error_code() == StatusCode::ABORTED ||
              late.value().outcome() == v1::PROMOTION_OUTCOME_DECLINED);
  EXPECT_EQ(client.PredictAtOne("m").value().version(), 3);
}

TEST(Promotion, AnUploadThatIsCutOffMovesNothing) {
  TestServer server;
  TrainThreeLines(Client(server));
  EXPECT_EQ(
      PromotionJob(Client(server), PromotionOf(2)).Finish(/*cancel=*/true).status.error_code(),
      StatusCode::CANCELLED);
  ASSERT_EQ(server.Stop(), 0);
  server.Start();
  EXPECT_EQ(Client(server).PredictAtOne("m").value().version(), 1);
}

// A released server deletes a model's moves and leaves their evidence, and steps then repeat.
TEST(Promotion, EvidenceThatAnOlderReplicaLeftBehindBelongsToNoLaterMove) {
  const std::string url = harness::Postgres::Shared().NewDatabase();
  const TestServer server({"--store", url});
  const Client client(server);
  TrainThreeLines(client);
  client.Call(&Stub::Promote, PromotionOf(2)).value();
  harness::Postgres::Sql(url, "DELETE FROM linserve.aliases; DELETE FROM linserve.moves");
  for (const int version : {1, 2, 3, 2, 1}) PointDefaultAt(client, version);
  client.Call(&Stub::Promote, PromotionOf(3)).value();
  const auto history = client.Call(&Stub::ListAliasMoves, R"({"name": "m"})").value();
  ASSERT_EQ(history.moves_size(), 6);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(history.moves(i).has_evidence(), i == 0) << i;
}

TEST(Promotion, TheWholeLoopWorksOverHttp) {
  const TestServer server(WithHttp());
  const auto ask = [&](const char* method, const std::string& json) {
    const auto reply = AskMethod(server, method, json);
    EXPECT_EQ(reply.status, 200) << reply.body;
    return reply.body;
  };
  const auto rows = [](int slope, int first = 1) {
    std::string list;
    for (int x = first; x < first + 20; ++x)
      list += fmt::format(R"({}{{"x": {}, "z": {}, "y": {}}})", x == first ? "" : ",", x, x % 3,
                          slope * x);
    return R"("rows": [)" + list + "]}";
  };
  ask("Train", R"({"name": "m", "spec": {"targets": ["y"], "inputs": {"drop": ["z"]},
                   "penalty": {"lambdas": [1, 2]}}, )" +
                   rows(1));
  const v1::ModelInfo model =
      FromJson<v1::TrainResponse>(ask("Train", R"({"name": "m", "like": "m", "no_promote": true,
          "spec": {"penalty": {"lambdas": [0]}}, )" +
                                                   rows(2)))
          .model();
  EXPECT_EQ(model.like(), "m@1");
  EXPECT_THAT(model.given_spec().inputs().drop(), ElementsAre("z"));
  EXPECT_THAT(model.given_spec().penalty().lambdas(), ElementsAre(0));
  const auto compared = FromJson<v1::CompareResponse>(
      ask("Compare", R"({"model": "m", "candidate": "m@2", )" + rows(2, 21)));
  EXPECT_EQ(compared.comparison().verdict(), v1::VERDICT_BETTER);
  EXPECT_EQ(
      FromJson<v1::PromoteResponse>(ask("Promote", R"({"model": "m@2", )" + rows(2, 21))).outcome(),
      v1::PROMOTION_OUTCOME_PROMOTED);
  EXPECT_EQ(
      FromJson<v1::EvaluateResponse>(ask("Evaluate", R"({"model": "m", "by": "z", )" + rows(2)))
          .segments_size(),
      3);
  EXPECT_THAT(FromJson<v1::PruneModelResponse>(ask("PruneModel", R"({"name": "m", "keep": 1})"))
                  .needed_versions(),
              ElementsAre(1));
}

}  // namespace
}  // namespace linserve::e2e
