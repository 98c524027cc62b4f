#include <atomic>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"
#include "tests/harness/postgres.h"

namespace linserve::e2e {
namespace {

using harness::Postgres;

// A channel with nothing but gRPC's own balancing and retries, as docs/scaling.md sets them.
std::shared_ptr<grpc::Channel> BalancedChannel(const std::string& addresses) {
  const std::string page = harness::ReadFile(harness::SourcePath("docs/scaling.md"));
  const size_t first = page.find('{', page.find("```json"));
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON(page.substr(first, page.find("```", first) - first));
  return grpc::CreateCustomChannel("ipv4:" + addresses, grpc::InsecureChannelCredentials(),
                                   arguments);
}

// Predicts with "m", whose version N is the line of slope N, and trains its next versions.
class Traffic {
 public:
  explicit Traffic(const Client& client)
      : client_(client),
        threads_{std::jthread(std::bind_front(&Traffic::Predict, this)),
                 std::jthread(std::bind_front(&Traffic::Predict, this)),
                 std::jthread(std::bind_front(&Traffic::Train, this))} {}

  void AwaitPredictions() const {
    const int goal = predictions_ + 60;
    EXPECT_TRUE(Eventually([&] { return predictions_ >= goal; }));
  }

  void AwaitBoth() const {
    const int goal = acknowledged_ + 2;
    EXPECT_TRUE(Eventually([&] { return acknowledged_ >= goal; }));
    AwaitPredictions();
  }

  // Returns the last version that was acknowledged.
  int Stop() {
    for (std::jthread& thread : threads_) thread = {};
    return acknowledged_;
  }

 private:
  void Predict(const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++predictions_) {
      const auto reply = client_.PredictAtOne("m");
      EXPECT_TRUE(reply.status.ok()) << testing::PrintToString(reply.status);
      EXPECT_THAT(reply.response.values(),
                  testing::Each(testing::DoubleNear(reply.response.version(), 1e-9)));
    }
  }

  // An outage of the database outlasts the channel's retries, so this adds its own.
  void Train(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      v1::TrainRequest request = LineRequest("m", acknowledged_ + 1);
      request.set_request_id(std::to_string(acknowledged_ + 1));
      const auto reply = client_.Call(&Stub::Train, request);
      if (reply.status.ok()) {
        EXPECT_EQ(reply.response.model().version(), ++acknowledged_);
      } else {
        EXPECT_THAT(reply.status, FailsWith(StatusCode::UNAVAILABLE, ""));
      }
    }
  }

  const Client& client_;
  std::atomic<int> predictions_ = 0;
  std::atomic<int> acknowledged_ = 1;
  std::jthread threads_[3];
};

class Replicas : public testing::Test {
 protected:
  static void ExpectNoPassword(const std::string& text) {
    EXPECT_THAT(text, testing::Not(HasSubstr("sesame")));
  }

  // Runs `fail` and `mend` on the database of a replica that has never been asked for its model.
  void ExpectToRideOut(void (Postgres::*fail)(), void (Postgres::*mend)()) {
    Client(TestServer(flags_)).TrainLine("m", 2);
    const TestServer replica(WithHttp(flags_));
    const Client client(replica);
    (postgres_.*fail)();
    for (const grpc::Status& status :
         {client.Call(&Stub::DeleteAlias, R"({"name": "m", "alias": "default"})").status,
          client.Call(&Stub::Train, LineRequest("m", 3)).status,
          client.PredictAtOne("other").status}) {
      EXPECT_THAT(status, FailsWith(StatusCode::UNAVAILABLE, "database"));
      ExpectNoPassword(status.error_message());
    }
    EXPECT_THAT(replica.Cli({"list"}).err,
                AllOf(HasSubstr("database"), testing::Not(HasSubstr("Start linserve-server"))));
    EXPECT_TRUE(Logs(replica, "serving from memory only"));
    EXPECT_NEAR(client.PredictAtOne("m").value().values(0), 2, 1e-12);
    EXPECT_TRUE(Eventually([&] { return Metric(replica, "linserve_store_up") == 0; }));
    (postgres_.*mend)();
    EXPECT_TRUE(Logs(replica, "up to date again"));
    EXPECT_EQ(client.TrainLine("m", 3), 2);
    ExpectNoPassword(replica.Log());
  }

  Postgres& postgres_ = Postgres::Shared();
  const std::string url_ = postgres_.NewDatabase();
  const std::vector<std::string> flags_ = {"--store", url_, "--log-level", "debug"};
};

TEST_F(Replicas, AnyReplicaReportsTheDriftOfAll) {
  const TestServer replicas[] = {TestServer(flags_), TestServer(flags_)};
  const Client client(replicas[0]);
  client.TrainLine("m", 2);
  for (const int i : {0, 1, 1}) Client(replicas[i]).PredictAtOne("m").value();
  const auto drift = [&] { return client.Call(&Stub::GetDrift, R"({"model": "m"})").value(); };
  EXPECT_TRUE(Eventually([&] { return drift().drift().rows() == 3; }));
  EXPECT_EQ(drift().drift().replicas(), 2);
}

TEST_F(Replicas, NoPredictionFailsAndNoModelIsLostAsReplicasAndTheDatabaseRestart) {
  TestServer replicas[] = {TestServer(flags_), TestServer(flags_), TestServer(flags_)};
  const Client client(BalancedChannel(fmt::format("{},{},{}", replicas[0].address(),
                                                  replicas[1].address(), replicas[2].address())));
  const auto takes_traffic = [](const TestServer& replica) {
    return Logs(replica, R"("method":"Predict")", 5);
  };
  client.TrainLine("m", 1);
  for (const TestServer& replica : replicas) Client(replica).PredictAtOne("m").value();
  Traffic traffic(client);
  for (const TestServer& replica : replicas) EXPECT_TRUE(takes_traffic(replica));

  replicas[0].Kill();
  traffic.AwaitBoth();
  replicas[0].Start(/*keep_port=*/true);
  EXPECT_TRUE(takes_traffic(replicas[0]));

  for (TestServer& replica : replicas) {
    EXPECT_EQ(replica.Stop(), 0);
    traffic.AwaitBoth();
    replica.Start(/*keep_port=*/true);
    EXPECT_TRUE(takes_traffic(replica));
  }

  postgres_.Crash();
  for (const TestServer& replica : replicas) EXPECT_TRUE(Logs(replica, "the database is down"));
  traffic.AwaitPredictions();
  postgres_.Start();
  traffic.AwaitBoth();

  const int acknowledged = traffic.Stop();
  const TestServer newcomer(flags_);
  const Client witness(newcomer);
  for (int version = 1; version <= acknowledged; ++version) {
    EXPECT_NEAR(witness.PredictAtOne(fmt::format("m@{}", version)).value().values(0), version,
                1e-9);
  }
}

TEST_F(Replicas, WhileTheDatabaseIsDownPredictionsGoOnAndWritesFail) {
  ExpectToRideOut(&Postgres::Crash, &Postgres::Start);
}

TEST_F(Replicas, WhileTheDatabaseHangsPredictionsGoOnAndWritesFail) {
  ExpectToRideOut(&Postgres::Freeze, &Postgres::Thaw);
}

TEST_F(Replicas, AVersionThatIsNewerIsReportedAndItsAliasServesTheLastGoodOne) {
  const TestServer writer(flags_);
  Client(writer).TrainLine("m", 2);
  v1::TrainRequest next = LineRequest("m", 3);
  next.set_no_promote(true);
  Client(writer).Call(&Stub::Train, next).value();
  TestServer replica(WithHttp(flags_));
  Postgres::Sql(url_,
                "UPDATE linserve.model_files SET file = set_byte(file, 8, 99) WHERE version = 2");
  ASSERT_EQ(writer.Cli({"alias", "m@default", "2"}).exit_code, 0);
  const char* newer = R"(linserve_unloadable_versions{reason="newer"})";
  for (const bool restarted : {false, true}) {
    SCOPED_TRACE(restarted);
    EXPECT_TRUE(Logs(replica, "m@2 is newer than this server"));
    EXPECT_EQ(Metric(replica, newer), 1);
    EXPECT_EQ(Client(replica).PredictAtOne("m").value().version(), 1);
    EXPECT_THAT(Client(replica).PredictAtOne("m@2").status,
                FailsWith(StatusCode::FAILED_PRECONDITION, "newer"));
    replica.Stop();
    replica.Start();
  }
  Client(writer).TrainLine("m", 4);
  EXPECT_TRUE(Eventually([&] { return Metric(replica, newer) == 0; }));
  EXPECT_EQ(Client(replica).PredictAtOne("m").value().version(), 3);
}

// The second address is the same database, since the test has only one.
TEST_F(Replicas, OfSeveralDatabaseServersOnlyOneThatTakesWritesWillDo) {
  const size_t host = url_.find('@') + 1;
  const size_t path = url_.find('/', host);
  const std::string both = url_.substr(0, path) + "," + url_.substr(host);
  const TestServer replica({"--store", both});
  const auto set_read_only = [&](const char* value) {
    Postgres::Sql(url_, fmt::format("SET default_transaction_read_only = off;\n"
                                    "ALTER DATABASE \"{}\" SET default_transaction_read_only = {};"
                                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                                    "WHERE application_name = 'linserve'",
                                    url_.substr(path + 1), value));
  };
  set_read_only("on");
  EXPECT_TRUE(Logs(replica, "session is read-only"));
  set_read_only("off");
  EXPECT_TRUE(Logs(replica, "the database is back"));
  EXPECT_EQ(Client(replica).TrainLine("m", 2), 1);
}

TEST_F(Replicas, NoMistakeInTheSettingsShowsThePassword) {
  const std::string place = url_.substr(url_.find('@'));
  const std::string wrong = "postgresql://tester:sesame" + place;
  const harness::TempDir folder;
  const std::string config = folder.Write("config", R"({"store": ")" + wrong + "\n");
  for (const auto& [flag, value, cause] : std::vector<std::array<std::string, 3>>{
           {"--store", wrong, "password authentication failed"},
           {"--store", url_ + "-absent", "does not exist"},
           {"--store", url_ + "?colour=red", "needs a URL"},
           {"--store", "postgresql://tester:open@sesame" + place, "percent-encoded"},
           {"--store", "postgresql://127.0.0.1:sesame/x" + place, "percent-encoded"},
           {"--store", "postgresql://tester:sesame%zz" + place, "percent-encoded"},
           {"--store", "postgresql://127.0.0.1:sesame/db", "needs a URL"},
           {"--store", "mysql://tester:sesame" + place, "needs a URL"},
           {"--store", "", "--store"},
           {"--stor", wrong, "not expected"},
           {"--data-dir", wrong, "goes in --store"},
           {"--config", config, "parse error"}}) {
    const auto result = harness::RunProgram({harness::ProgramPath("linserve-server"), flag, value});
    EXPECT_NE(result.exit_code, 0);
    EXPECT_THAT(result.err, HasSubstr(cause));
    ExpectNoPassword(result.out + result.err);
  }
}

TEST_F(Replicas, OneCommandCopiesAStoppedServersRegistryIntoAnEmptyDatabase) {
  TestServer single;
  v1::TrainRequest first = LineRequest("m", 1);
  first.set_request_id("first");
  Client(single).Call(&Stub::Train, first).value();
  for (const int slope : {2, 3, 4}) Client(single).TrainLine("m", slope);
  ASSERT_EQ(single.Cli({"delete", "m@4", "--force"}).exit_code, 0);
  ASSERT_EQ(single.Cli({"alias", "m@beta", "1", "--candidate", "2", "--share", "0.1"}).exit_code,
            0);
  const harness::TempDir files;
  const std::string rows = files.Write("rows.csv", "x,y\n1,2\n2,4\n");
  ASSERT_EQ(single.Cli({"promote", "m@2", "--alias", "live", "--on", rows}).exit_code, 0);
  const auto contents = [](const TestServer& server) {
    return std::vector{server.Cli({"list"}).out, server.Cli({"alias", "m"}).out,
                       server.Cli({"history", "m", "--evidence"}).out,
                       server.Cli({"export", "m@2"}).out};
  };
  const std::vector<std::string> before = contents(single);
  const auto copy = [&](const std::string& folder) {
    return harness::RunProgram({harness::ProgramPath("linserve-server"), "--data-dir", folder,
                                "--store", url_, "--copy-to-store"})
        .err;
  };

  const TestServer replica(flags_);
  EXPECT_THAT(copy(single.data_dir()), HasSubstr("in use"));
  EXPECT_THAT(copy(single.data_dir() + "/absent"), HasSubstr("no registry"));
  single.Stop();
  EXPECT_THAT(copy(single.data_dir()), HasSubstr(R"("versions":3)"));
  EXPECT_THAT(copy(single.data_dir()), HasSubstr("already holds a registry"));
  EXPECT_EQ(contents(replica), before);
  EXPECT_THAT(replica.Cli({"rollback", "m"}).out, HasSubstr("serves version 3"));
  EXPECT_EQ(Client(replica).Call(&Stub::Train, first).value().model().version(), 1);
  EXPECT_EQ(Client(replica).TrainLine("m", 5), 5);
}

}  // namespace
}  // namespace linserve::e2e
