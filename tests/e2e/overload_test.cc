#include <arpa/inet.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <absl/strings/match.h>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"

namespace linserve::e2e {
namespace {

constexpr const char* kReserved = "linserve_memory_bytes";

// Rows for a line, each with nine more keys that it does not use.
std::string JsonRows(int count) {
  std::string json = R"({"model": "line", "rows": [)";
  for (int row = 0; row < count; ++row) {
    json += R"({"x":1,"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1},)";
  }
  json.back() = ']';
  return json + "}";
}

// The same as a serialised PredictRequest. Serialised messages merge when they are joined.
std::string WireRows(int thousands) {
  const std::string piece = FromJson<v1::PredictRequest>(JsonRows(1000)).SerializeAsString();
  std::string bytes;
  for (int i = 0; i < thousands; ++i) bytes += piece;
  return bytes;
}

std::string AsStreamMessage(const std::string& request) {
  v1::PredictStreamRequest message;
  message.GetReflection()->MutableUnknownFields(&message)->AddLengthDelimited(1, request);
  return message.SerializeAsString();
}

void Limit(TestServer& server, decltype(RLIMIT_DATA) resource, rlim_t value) {
  const rlimit limit = {value, value};
  ASSERT_EQ(prlimit(server.process().pid(), resource, &limit, nullptr), 0);
}

TEST(Overload, ARequestCountsAtItsParsedSize) {
  const TestServer server(WithHttp({"--max-memory", "40MB"}));
  const Client client(server);
  client.TrainLine("line", 2);
  client.PredictAtOne("line").value();  // its counts for drift stay
  const double idle = Metric(server, kReserved);
  const std::string wire = WireRows(20);  // 3 MB, which parse to about 50
  const auto refused = FailsWith(StatusCode::RESOURCE_EXHAUSTED, "--max-memory");
  EXPECT_THAT(client.CallRaw(MethodPath("Predict"), {wire}).status, refused);
  EXPECT_THAT(client.CallRaw(MethodPath("PredictStream"), {AsStreamMessage(wire)}).status, refused);
  const HttpAnswer answer = AskMethod(server, "Predict", JsonRows(20'000));
  EXPECT_THAT(answer.body, HasSubstr("--max-memory"));
  EXPECT_THAT(answer.head, testing::Not(HasSubstr("Retry-After")));
  EXPECT_TRUE(client.CallRaw(MethodPath("Predict"), {WireRows(5)}).status.ok());
  EXPECT_TRUE(Eventually([&] { return Metric(server, kReserved) == idle; }));
}

TEST(Overload, WhileOthersHoldTheMemoryALargeCallIsToldToRetryAndASmallOneIsServed) {
  const TestServer server(WithHttp({"--max-memory", "40MB"}));
  const Client client(server);
  client.TrainLine("line", 2);
  {
    Upload upload(client, LineRequest("m", 2));
    const v1::Table chunk = LineRequest("m", 2, 50'000).table();
    for (int i = 0; i < 25; ++i) ASSERT_TRUE(upload.Send(chunk));
    ASSERT_TRUE(
        Eventually([&] { return Metric(server, "linserve_training_memory_bytes") > 19e6; }));
    EXPECT_THAT(client.CallRaw(MethodPath("Predict"), {WireRows(6)}).status,
                FailsWith(StatusCode::RESOURCE_EXHAUSTED, "try again later"));
    EXPECT_THAT(AskMethod(server, "Predict", JsonRows(6000)).head, HasSubstr("Retry-After: 1"));
    EXPECT_TRUE(client.PredictAtOne("line").status.ok());
  }
  EXPECT_TRUE(client.CallRaw(MethodPath("Predict"), {WireRows(6)}).status.ok());
}

TEST(Overload, LoadedModelsCountAndDeletingOneMakesRoom) {
  const harness::TempDir folder;
  const TestServer trainer;
  Client(trainer).Call(&Stub::Train, WideRequest(90'000)).value();  // about 5 MB
  ASSERT_EQ(trainer.Cli({"export", "wide", folder.Path("m")}).exit_code, 0);

  TestServer server(WithHttp({"--max-memory", "40MB"}));
  const auto import = [&](int number) {
    return server.Cli({"import", fmt::format("m{}", number), folder.Path("m")});
  };
  int stored = 0;
  while (stored < 9 && import(stored).exit_code == 0) ++stored;
  EXPECT_THAT(stored, testing::AllOf(testing::Ge(2), testing::Le(6)));
  server.Stop();
  server.Start();
  EXPECT_GT(Metric(server, kReserved), 9e6);
  Client(server).Call(&Stub::DeleteModel, R"({"model": "m0", "all_versions": true})").value();
  EXPECT_EQ(import(9).exit_code, 0);
}

TEST(Overload, ThePortAcceptsAgainAfterDescriptorsRunOutAndReadinessSaysSo) {
  TestServer server(WithHttp());
  Client(server).TrainLine("line", 2);
  Limit(server, RLIMIT_NOFILE, 128);
  const std::string& text = server.address();
  const sockaddr_in address{
      AF_INET, htons(std::stoi(text.substr(text.find(':') + 1))), {htonl(INADDR_LOOPBACK)}};
  std::vector<int> sockets;
  const auto connect_one_more = [&] {
    sockets.push_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(connect(sockets.back(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
              0);
  };
  for (int i = 0; i < 150; ++i) connect_one_more();
  EXPECT_TRUE(Eventually([&] { return Metric(server, "linserve_connections_dropped_total") > 0; }));
  // An earlier connection may close late, and so make room for one.
  EXPECT_TRUE(Eventually([&] {
    connect_one_more();
    return Ask(server, GetText("/readyz")).body.find("no descriptors") != std::string::npos;
  }));
  EXPECT_EQ(Ask(server, GetText("/healthz")).status, 200);
  for (const int one : sockets) close(one);
  EXPECT_TRUE(Eventually([&] { return Ask(server, GetText("/readyz")).status == 200; }));
  EXPECT_TRUE(Eventually([&] { return Client(server).PredictAtOne("line").status.ok(); }));
}

TEST(Overload, ABurstOfHttpConnectionsIsAnsweredAndItsThreadsEnd) {
  TestServer server(WithHttp({"--max-streams", "1"}));
  {
    std::deque<HttpConnection> burst;
    for (int i = 0; i < 300; ++i) burst.emplace_back(server).Send(GetText("/healthz"));
    for (HttpConnection& connection : burst) EXPECT_EQ(connection.Receive().status, 200);
  }
  const std::string tasks = fmt::format("/proc/{}/task", server.process().pid());
  EXPECT_TRUE(Eventually([&] {
    return std::distance(std::filesystem::directory_iterator(tasks), {}) <
           100 + 4 * std::thread::hardware_concurrency();
  }));
}

// Callers that repeat one legal but heavy call each, until they are destroyed.
class Crowd {
 public:
  explicit Crowd(const TestServer& server) : server_(server) {}

  void Add(int callers, const std::function<bool(const Client&)>& call) {
    for (int i = 0; i < callers; ++i) {
      threads_.emplace_back([this, call](const std::stop_token& stop) {
        for (const Client client(server_); !stop.stop_requested();) {
          const bool ok = call(client);
          ++(ok ? served : refused);
          std::this_thread::sleep_for(std::chrono::milliseconds(ok ? 0 : 200));
        }
      });
    }
  }

  void AddRaw(int callers, const std::string& method, const std::vector<std::string>& messages) {
    Add(callers, [=](const Client& client) {
      return Served(client.CallRaw(MethodPath(method), messages).status);
    });
  }

  // gRPC ends a call in its own ways when its buffers are full.
  static bool Served(const grpc::Status& status) {
    EXPECT_THAT(status.error_code(), testing::AnyOf(StatusCode::OK, StatusCode::RESOURCE_EXHAUSTED,
                                                    StatusCode::UNAVAILABLE))
        << status.error_message();
    return status.ok();
  }

  void Stop() {
    for (std::jthread& thread : threads_) thread.request_stop();
    threads_.clear();
  }

  std::atomic<int> served = 0;
  std::atomic<int> refused = 0;

 private:
  const TestServer& server_;
  std::vector<std::jthread> threads_;
};

std::string BatchWithEveryOption(int rows) {
  auto request = FromJson<v1::PredictRequest>(R"({"model": "line",
      "options": {"scores": true, "contributions": true, "interval_level": 0.9}})");
  *request.mutable_table() = LineRequest("", 2, rows).table();
  return request.SerializeAsString();
}

// A measurement, which scripts/soak runs. It checks only that the calls are answered.
TEST(Overload, DISABLED_TheTimeOfSmallCallsBesideBatches) {
  const TestServer server;
  const Client client(server);
  const auto texts = [](int rows, bool labelled) {
    v1::Table table;
    v1::Column& text = *table.add_columns();
    text.set_name("text");
    for (int row = 0; row < rows; ++row) {
      std::string& cell = *text.mutable_strings()->add_values();
      for (int word = 1; word <= 12; ++word) cell += fmt::format("w{} ", row * word * 31 % 30'011);
    }
    if (labelled) *table.add_columns() = LineRequest("", 2, rows).table().columns(1);
    return table;
  };
  auto training = FromJson<v1::TrainRequest>(R"({"name": "text", "spec": {"targets": ["y"],
      "inputs": {"columns": [{"name": "text", "type": "COLUMN_TYPE_TEXT"}]},
      "penalty": {"lambdas": [1]}}})");
  *training.mutable_table() = texts(5000, true);
  client.Call(&Stub::Train, training).value();
  v1::PredictRequest request;
  request.set_model("text");
  *request.mutable_table() = texts(100'000, false);
  const std::string batch = request.SerializeAsString();
  *request.mutable_table() = texts(10, false);

  const auto report = [&](const char* when) {
    std::vector<double> milliseconds(1000);
    for (double& one : milliseconds) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const auto start = std::chrono::steady_clock::now();
      client.Call(&Stub::Predict, request).value();
      one = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                .count();
    }
    std::ranges::sort(milliseconds);
    fmt::print("{}: median {:.2f} ms, p99 {:.2f} ms\n", when, milliseconds[500], milliseconds[990]);
  };
  report("idle");
  Crowd crowd(server);
  crowd.AddRaw(16, "Predict", {batch});
  ASSERT_TRUE(Eventually([&] { return crowd.served > 2; }));
  report("beside 16 callers of 100,000 rows");
  EXPECT_EQ(crowd.refused, 0);
}

// Automatic features on 3,000 rows of 50 numbers, the first of which sets the class.
v1::TrainRequest ManyClassesRequest(int classes) {
  auto request = FromJson<v1::TrainRequest>(R"({"name": "m", "spec": {"targets": ["y"],
      "task": "TASK_CLASSIFICATION", "features": {"automatic": true}}})");
  std::mt19937_64 random(1);
  for (int j = 0; j <= 50; ++j) {
    v1::Column* column = request.mutable_table()->add_columns();
    column->set_name(j == 50 ? "y" : fmt::format("x{}", j));
    for (int row = 0; row < 3000; ++row) {
      const double noise = j == 50 ? 0 : std::uniform_real_distribution()(random);
      column->mutable_numbers()->add_values(noise + (j % 50 == 0 ? row % classes : 0));
    }
  }
  return request;
}

TEST(Overload, UnderACapAFitOfManyClassesIsRefusedBeforeItStarts) {
  for (const auto& [limit, classes] : {std::pair{"384MiB", 867}, std::pair{"160MiB", 200}}) {
    TestServer server({"--max-memory", limit});
    const Client client(server);
    Upload upload(client, ManyClassesRequest(classes));
    EXPECT_FALSE(upload.AwaitStage(v1::STAGE_VALIDATING));
    EXPECT_THAT(upload.Finish().status, FailsWith(StatusCode::RESOURCE_EXHAUSTED, "do not fit"));
    EXPECT_LT(Megabytes(server, "VmHWM"), 100);
  }
}

TEST(Overload, UnderACapTheLargestFitThatIsAdmittedStaysWithinIt) {
  TestServer server({"--max-memory", "112MiB"});
  const Client client(server);
  int classes = 60;
  while (absl::StrContains(
             client.Call(&Stub::Train, ManyClassesRequest(classes)).status.error_message(),
             "do not fit") &&
         classes > 10) {
    classes -= 4;
  }
  EXPECT_LT(classes, 60);
  EXPECT_THAT(client.Versions(), ElementsAre("m@1"));
  EXPECT_LT(Megabytes(server, "VmHWM"), 112);
}

// scripts/soak makes this long.
TEST(Overload, UnderACapOf1GiBHeavyCallsAreServedOrRefusedAndTheMemoryReturns) {
  const char* asked = std::getenv("LINSERVE_TEST_SOAK_SECONDS");
  const std::chrono::seconds duration(asked == nullptr ? 2 : std::stoi(asked));
  TestServer server(WithHttp({"--max-memory", "1GiB"}));
  server.RestartWithDataLimit(1 << 30);
  const Client client(server);
  client.TrainLine("line", 2);
  const double idle = Megabytes(server, "VmRSS");

  Crowd crowd(server);
  const int scale = asked == nullptr ? 1 : 4;
  crowd.AddRaw(2 * scale, "Predict", {WireRows(40 * scale)});
  crowd.AddRaw(16 * scale, "PredictStream", {AsStreamMessage(WireRows(14))});
  crowd.AddRaw(2 * scale, "PredictStream",
               {AsStreamMessage(BatchWithEveryOption(250'000 * scale))});
  crowd.Add(2 * scale, [&, json = JsonRows(40'000 * scale)](const Client& /*client*/) {
    const HttpAnswer answer = AskMethod(server, "Predict", json);
    EXPECT_THAT(answer.status, testing::AnyOf(200, 429)) << answer.body;
    return answer.status == 200;
  });
  std::atomic<int> trained = 0;
  crowd.Add(1, [&](const Client& trainer) {
    v1::TrainRequest request = WideRequest(250'000 * scale);
    request.add_aliases(fmt::format("a{}", ++trained % 9));
    return Crowd::Served(trainer.Call(&Stub::Train, request).status);
  });
  int small_calls = 0;
  int small_retries = 0;
  double data = 0;
  for (const auto end = std::chrono::steady_clock::now() + duration;
       std::chrono::steady_clock::now() < end && !HasFailure(); ++small_calls) {
    // While its buffers are full, gRPC closes idle connections, even one that a call is entering.
    EXPECT_TRUE(Eventually([&] {
      const bool served = Crowd::Served(client.PredictAtOne("line").status);
      small_retries += served ? 0 : 1;
      return served;
    }));
    data = std::max(data, Megabytes(server, "VmData"));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  crowd.Stop();

  client.Call(&Stub::DeleteModel, R"({"model": "wide", "all_versions": true})");
  EXPECT_GT(crowd.served, 0);
  EXPECT_TRUE(Eventually([&] { return Megabytes(server, "VmRSS") < idle + 50; }));
  if (asked != nullptr) {
    std::this_thread::sleep_for(std::chrono::seconds(10));
    fmt::print(
        "{} heavy calls served, {} refused, {} small calls with {} retries; {:.0f} MB idle, {:.0f} "
        "at the peak, {:.0f} after; at most {:.0f} mapped\n",
        crowd.served.load(), crowd.refused.load(), small_calls, small_retries, idle,
        Megabytes(server, "VmHWM"), Megabytes(server, "VmRSS"), data);
  }
  EXPECT_THAT(server.Log(), testing::Not(HasSubstr("ran out of memory")));
  EXPECT_EQ(server.Stop(), 0);
}

}  // namespace
}  // namespace linserve::e2e
