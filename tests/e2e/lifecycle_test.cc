#include <csignal>
#include <sstream>

#include <nlohmann/json.hpp>

#include "rpc/health.grpc.pb.h"
#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

harness::RunResult RunServer(std::vector<std::string> flags,
                             const harness::RunOptions& options = {}) {
  flags.insert(flags.begin(), harness::ProgramPath("linserve-server"));
  return harness::RunProgram(flags, options);
}

std::string PortOf(const TestServer& server) {
  return server.address().substr(server.address().rfind(':'));
}

TEST(Lifecycle, AnAcknowledgedModelSurvivesKill9) {
  TestServer server;
  Client(server).TrainLine("m", 2);
  const auto before = Client(server).Call(&Stub::GetModel, R"({"model": "m"})").value();
  Client(server).TrainLine("m", 3);
  server.Kill();
  server.Start();
  const Client client(server);
  EXPECT_NEAR(client.PredictAtOne("m").value().values(0), 3, 1e-12);
  auto after = client.Call(&Stub::GetModel, R"({"model": "m@1"})").value();
  after.mutable_model()->add_aliases("default");
  EXPECT_EQ(after.DebugString(), before.DebugString());
}

TEST(Lifecycle, SigtermFinishesCallsUnderWayAndRefusesNewOnes) {
  TestServer server;
  const Client client(server);
  Upload upload(client, LineRequest("m", 2));
  client.Versions();  // the server now has the upload
  server.process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] {
    return Client(server).PredictAtOne("m").status.error_code() == StatusCode::UNAVAILABLE;
  }));
  EXPECT_EQ(upload.Finish().value().model().version(), 1);
  EXPECT_EQ(server.process().Wait().exit_code, 0);
}

TEST(Lifecycle, AHealthWatchHearsOfTheDrainAndDoesNotHoldItUp) {
  TestServer server({"--drain-seconds", "600"});
  const auto channel = grpc::CreateChannel(server.address(), grpc::InsecureChannelCredentials());
  grpc::health::v1::HealthCheckRequest request;
  request.set_service("inference.GRPCInferenceService");
  grpc::ClientContext context;
  const auto watch = grpc::health::v1::Health::NewStub(channel)->Watch(&context, request);
  grpc::health::v1::HealthCheckResponse news;
  ASSERT_TRUE(watch->Read(&news));
  EXPECT_EQ(news.status(), news.SERVING);
  server.process().Signal(SIGTERM);
  ASSERT_TRUE(watch->Read(&news));
  EXPECT_EQ(news.status(), news.NOT_SERVING);
  EXPECT_TRUE(Eventually([&] { return !server.process().Running(); }));
}

TEST(Lifecycle, AFitThatOutlastsTheDrainIsCancelled) {
  TestServer server({"--drain-seconds", "0"});
  const Client client(server);
  Upload upload(client, EndlessRequest());
  ASSERT_TRUE(upload.AwaitStage(v1::STAGE_FITTING));
  EXPECT_EQ(server.Stop(), 0);
  EXPECT_FALSE(upload.Finish().status.ok());
  server.Start();
  EXPECT_THAT(Client(server).Versions(), ElementsAre());
}

TEST(Lifecycle, ASecondServerCannotTakeThePortOrTheFolder) {
  const TestServer first;
  const harness::TempDir other;
  for (const std::string& address : {first.address(), "localhost" + PortOf(first)}) {
    const auto result = RunServer({"--listen", address, "--data-dir", other.path()});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr(address + ": Address already in use"));
  }
  const auto result = RunServer({"--listen", "127.0.0.1:0", "--data-dir", first.data_dir()});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("in use by another linserve-server"));
  EXPECT_EQ(Client(first).TrainLine("m", 2), 1);
}

TEST(Lifecycle, TheClientSaysWhenThereIsNoServer) {
  TestServer server;
  server.Stop();
  const harness::RunResult result = server.Cli({"list"});
  EXPECT_NE(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr(server.address()));
}

TEST(Lifecycle, TheHealthCheckPassesOnlyWhileTheServerRuns) {
  const harness::TempDir folder;
  const std::vector<std::string> check = {"--check-health", "--health-socket", folder.Path("s")};
  TestServer server({"--health-socket", folder.Path("s")});
  EXPECT_EQ(RunServer(check).exit_code, 0);
  server.Kill();
  EXPECT_EQ(RunServer(check).exit_code, 1);
  server.Start();
  EXPECT_EQ(RunServer(check).exit_code, 0);
}

TEST(Lifecycle, EveryLineOfTheLogIsJson) {
  TestServer server({"--log-level", "debug"});
  Client(server).TrainLine("m", 2);
  Client(server).PredictAtOne("m");
  server.Stop();
  std::vector<std::string> messages;
  std::istringstream log(server.Log());
  for (std::string line; std::getline(log, line);) {
    const auto entry = nlohmann::json::parse(line);
    messages.push_back(entry.value("method", entry.at("message").get<std::string>()));
  }
  EXPECT_THAT(messages, ElementsAre("listening", "Train", "Predict", "draining", "stopped"));
}

TEST(Settings, AFlagBeatsAVariableWhichBeatsTheFile) {
  const harness::TempDir folder;
  const std::string config = folder.Write(
      "config.json", R"({"listen": "from-file", "max-message-bytes": "1MiB", "threads": 2})");
  const harness::RunOptions variable = {.environment = {{"LINSERVE_LISTEN", "from-variable"}}};
  EXPECT_THAT(RunServer({"--config", config}).err, HasSubstr("from-file"));
  EXPECT_THAT(RunServer({"--config", config}, variable).err, HasSubstr("from-variable"));
  EXPECT_THAT(RunServer({"--config", config, "--listen", "from-flag"}, variable).err,
              HasSubstr("from-flag"));
}

TEST(Settings, BadValuesAreRefusedByName) {
  const harness::TempDir folder;
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"--threads", "0"}, "--threads"},
      {{"--max-streams", "-1"}, "--max-streams"},
      {{"--max-training-memory", "lots"}, "--max-training-memory"},
      {{"--max-training-memory", "-1"}, "--max-training-memory"},
      {{"--log-level", "loud"}, "--log-level"},
      {{"--listen", "no-port"}, "--listen"},
      {{"--tls-cert", "alone"}, "--tls-key"},
      {{"--store", "no-url"}, "--store"},
      {{"--config", folder.Path("absent.json")}, "absent.json"},
      {{"--config", folder.Write("a.json", "{")}, "a.json"},
      {{"--config", folder.Write("b.json", R"({"max_streams": 1})")}, "max_streams"},
      {{"--config", folder.Write("c.json", R"({"threads": 0})")}, "--threads"}};
  for (const auto& [flags, cause] : cases) {
    const auto result = RunServer(flags, {.environment = {{"LINSERVE_LISTEN", "127.0.0.1:0"}}});
    EXPECT_EQ(result.exit_code, 2) << cause;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_THAT(RunServer({"--listen", "127.0.0.1:0", "--data-dir", folder.Write("file", "")}).err,
              HasSubstr("cannot use the data folder"));
}

}  // namespace
}  // namespace linserve::e2e
