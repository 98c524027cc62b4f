#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <thread>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

// Trains version N of one model as the line of slope N, points an alias to it, and deletes version
// N - 1, over and over. After a crash it checks what is left, and retries the call that failed.
class Publisher {
 public:
  explicit Publisher(std::string name) : name_(std::move(name)) {}

  int steps() const { return steps_; }

  void RunUntilFailure(const Client& client, const std::atomic<bool>& stop) {
    while (!stop && Step(client).ok()) ++steps_;
  }

  // The call that was under way may or may not have happened, but never by half.
  void CheckAndCatchUp(const Client& client) {
    EXPECT_THAT(Observed(client), testing::AnyOf(After(steps_), After(steps_ + 1)));
    const grpc::Status retried = Step(client);
    const bool already_deleted = steps_ % 3 == 2 && retried.error_code() == StatusCode::NOT_FOUND;
    EXPECT_TRUE(retried.ok() || already_deleted) << retried.error_message();
    EXPECT_EQ(Observed(client), After(++steps_));
  }

 private:
  grpc::Status Step(const Client& client) const {
    const int version = steps_ / 3 + 1;
    if (steps_ % 3 == 0) {
      v1::TrainRequest request = LineRequest(name_, version);
      request.set_request_id(fmt::format("{}-{}", name_, version));
      return client.Call(&Stub::Train, request).status;
    }
    if (steps_ % 3 == 1) {
      return client
          .Call(&Stub::SetAlias,
                fmt::format(R"({{"name": "{}", "alias": "live", "target": {{"version": {}}}}})",
                            name_, version))
          .status;
    }
    if (version == 1) return grpc::Status::OK;
    return client
        .Call(&Stub::DeleteModel, fmt::format(R"({{"model": "{}@{}"}})", name_, version - 1))
        .status;
  }

  // The slopes of the aliases `default` and `live`, or 0, and then those of all versions.
  static std::vector<long> After(int steps) {
    std::vector<long> slopes = {(steps + 2) / 3, (steps + 1) / 3};
    for (long version = std::max(steps / 3, 1); version <= slopes[0]; ++version) {
      slopes.push_back(version);
    }
    return slopes;
  }

  std::vector<long> Observed(const Client& client) const {
    std::vector<std::string> models = {name_, name_ + "@live"};
    for (const std::string& version : client.Versions()) {
      if (version.starts_with(name_ + "@")) models.push_back(version);
    }
    std::vector<long> slopes;
    for (const std::string& model : models) {
      const auto reply = client.PredictAtOne(model);
      slopes.push_back(reply.status.ok() ? std::lround(reply.response.values(0)) : 0);
      EXPECT_EQ(slopes.back(), reply.response.version());
    }
    return slopes;
  }

  std::string name_;
  std::atomic<int> steps_ = 0;
};

TEST(Faults, Kill9AtRandomMomentsLosesNothingAndLeavesNothingHalfDone) {
  const char* asked = std::getenv("LINSERVE_TEST_KILLS");
  const int kills = asked == nullptr ? 12 : std::stoi(asked);
  std::mt19937 random(1);
  TestServer server;
  Publisher publishers[] = {Publisher("a"), Publisher("b"), Publisher("c")};
  const std::atomic<bool> never = false;
  for (int kill = 0; kill < kills && !testing::Test::HasFailure(); ++kill) {
    {
      const Client client(server);
      const int before = publishers[0].steps();
      std::vector<std::jthread> threads;
      for (Publisher& each : publishers) {
        threads.emplace_back([&] { each.RunUntilFailure(client, never); });
      }
      EXPECT_TRUE(Eventually([&] { return publishers[0].steps() > before; }));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
      server.Kill();
    }
    server.Start();
    for (Publisher& each : publishers) each.CheckAndCatchUp(Client(server));
  }
}

TEST(Faults, PredictionsDuringSwapsNeverFailOrMixVersions) {
  const TestServer server({"--model-cache-bytes", "1"});
  const Client client(server);
  Publisher publisher("m");
  std::atomic<bool> stop = false;
  const std::jthread swaps([&] { publisher.RunUntilFailure(client, stop); });
  EXPECT_TRUE(Eventually([&] { return publisher.steps() > 2; }));

  auto request = FromJson<v1::PredictRequest>(R"({"rows": [{"x": 1}, {"x": 1}, {"x": 1}]})");
  std::set<uint64_t> seen;
  for (int call = 0; call < 100'000 && seen.size() < 50 && !testing::Test::HasFailure(); ++call) {
    request.set_model(call % 2 == 0 ? "m" : "m@live");
    const auto reply = client.Call(&Stub::Predict, request);
    EXPECT_TRUE(reply.status.ok()) << reply.status.error_message();
    EXPECT_THAT(reply.response.values(),
                testing::Each(testing::DoubleNear(reply.response.version(), 1e-9)));
    seen.insert(reply.response.version());
  }
  stop = true;
  EXPECT_EQ(seen.size(), 50);
}

TEST(Faults, WhileTheDiskTakesNoWritesServingGoesOnAndTrainingRecoversAfter) {
  TestServer server;
  Client(server).TrainLine("m", 2);
  server.Kill();
  server.Start();
  const Client client(server);
  // With a file size limit of zero, every write to a file fails.
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit = {bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  };
  limit_files(0);
  EXPECT_THAT(client.Call(&Stub::Train, LineRequest("m", 3)).status,
              FailsWith(StatusCode::UNAVAILABLE, "disk"));
  EXPECT_NEAR(client.PredictAtOne("m").value().values(0), 2, 1e-12);
  EXPECT_THAT(client.Versions(), ElementsAre("m@1"));
  limit_files(RLIM_INFINITY);
  EXPECT_EQ(client.TrainLine("m", 4), 2);
  server.Kill();
  server.Start();
  EXPECT_NEAR(Client(server).PredictAtOne("m").value().values(0), 4, 1e-12);
}

// The server's folder is a small file system, in a mount namespace that `owner` keeps alive.
TEST(Faults, OnAFullDiskTrainingFailsServingGoesOnAcrossARestartAndDeletingMendsIt) {
  const harness::TempDir disk;
  harness::Process owner(
      {"unshare", "--map-root-user", "--mount", "sh", "-c",
       R"(mount -t tmpfs -o size=8m disk "$0" && cd "$0" && echo && exec sleep 600)", disk.path()});
  ASSERT_TRUE(Eventually([&] { return !owner.Out().empty() || !owner.Running(); }));
  if (!owner.Running()) GTEST_SKIP() << "no mount namespace: " << owner.Err();
  std::optional<harness::Process> server;
  const auto start = [&] {
    const harness::Process& process = server.emplace(std::vector<std::string>{
        "nsenter", "--target", std::to_string(owner.pid()), "--user", "--mount", "--wd",
        "--preserve-credentials", harness::ProgramPath("linserve-server"), "--listen=127.0.0.1:0"});
    Eventually([&] { return process.Err().ends_with('\n'); });
    EXPECT_THAT(process.Err(), HasSubstr("listening"));
    return Client(grpc::CreateChannel(harness::LoggedAddress(process.Err()),
                                      grpc::InsecureChannelCredentials()));
  };
  const Client first = start();
  first.Call(&Stub::Train, WideRequest(60'000)).value();  // 3 MB, with other pages after it
  first.TrainLine("m", 2);
  server.value().Signal(SIGTERM);
  server.value().Wait();

  const std::string filler = fmt::format("/proc/{}/cwd/filler", owner.pid());
  ASSERT_FALSE(std::ofstream(filler) << std::string(8 << 20, 'x') << std::flush);
  const Client client = start();
  EXPECT_THAT(client.Call(&Stub::Train, LineRequest("m", 3)).status,
              FailsWith(StatusCode::RESOURCE_EXHAUSTED, "disk is full"));
  const std::string said = harness::RunCli({"train", "m", "-", "--target", "y", "--server",
                                            harness::LoggedAddress(server.value().Err())},
                                           {"x,y\n1,2\n2,4.5\n3,6\n"})
                               .err;
  EXPECT_THAT(said, HasSubstr("error: the registry's disk is full"));
  EXPECT_NEAR(client.PredictAtOne("m").value().values(0), 2, 1e-12);
  EXPECT_THAT(client.Versions(), ElementsAre("m@1", "wide@1"));
  client.Call(&Stub::DeleteModel, R"({"model": "wide", "all_versions": true})").value();
  EXPECT_GT(std::filesystem::space(filler).available, 1 << 20);
  EXPECT_EQ(client.TrainLine("m", 4), 2);
}

TEST(Faults, ADamagedModelIsReportedByNameAndTheOthersServe) {
  TestServer server;
  v1::TrainRequest marked = LineRequest("bad", 3);
  (*marked.mutable_tags())["note"] = "a mark to find";
  Client(server).Call(&Stub::Train, marked).value();
  Client(server).TrainLine("good", 2);
  server.Stop();
  const std::string path = server.data_dir() + "/registry.sqlite3";
  std::string bytes = harness::ReadFile(path);
  bytes.at(bytes.find("a mark to find")) ^= 1;
  std::ofstream(path, std::ios::binary) << bytes;
  server.Start();

  const Client client(server);
  EXPECT_THAT(client.PredictAtOne("bad").status, FailsWith(StatusCode::DATA_LOSS, "bad@1"));
  EXPECT_TRUE(Logs(server, "bad@1 is damaged"));
  EXPECT_NEAR(client.PredictAtOne("good").value().values(0), 2, 1e-12);
  client.TrainLine("bad", 3);
  EXPECT_NEAR(client.PredictAtOne("bad").value().values(0), 3, 1e-12);
}

TEST(Faults, AFitThatRunsOutOfMemoryFailsAlone) {
  TestServer server({"--max-training-memory", "1TB"});
  const Client client(server);
  client.TrainLine("m", 2);
  const std::string status =
      harness::ReadFile(fmt::format("/proc/{}/status", server.process().pid()));
  const rlim_t held = 1024 * std::stoul(status.substr(status.find("VmData:") + 7));
  const rlimit limit = {held + (200 << 20), RLIM_INFINITY};
  ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_DATA, &limit, nullptr), 0);
  EXPECT_THAT(client.Call(&Stub::Train, WideRequest(40'000'000)).status,
              FailsWith(StatusCode::RESOURCE_EXHAUSTED, "too near the system's limit"));
  EXPECT_EQ(client.TrainLine("m", 3), 2);
}

}  // namespace
}  // namespace linserve::e2e
