#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <random>
#include <thread>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

// One caller with a model of its own, whose version N is the line of slope N. Nine of its calls in
// ten are good, and it checks every answer.
class MixedCaller {
 public:
  MixedCaller(const TestServer& server, int number)
      : client_(server), name_(fmt::format("m{}", number)), random_(number) {
    Train(10);
  }

  void Step() {
    const int dice = Below(100);
    if (dice < 10) return Misbehave();
    if (dice < 12) return Train(10 + Below(20'000));
    if (dice < 14) return MoveAlias();
    if (dice < 15) return Export();
    if (dice < 18) return Describe();
    if (dice < 22) return Evaluate();
    if (dice < 26) return PredictStream();
    Predict(dice < 32 ? 1 + Below(2000) : 1);
  }

 private:
  int Below(size_t bound) { return static_cast<int>(random_() % bound); }
  uint64_t AnyVersion() { return versions_[Below(versions_.size())]; }
  std::string Ref(uint64_t version) const { return fmt::format("{}@{}", name_, version); }

  void Train(int rows) {
    const v1::TrainRequest request = LineRequest(name_, ++last_, rows);
    const auto reply =
        Below(2) ? client_.Call(&Stub::Train, request) : Upload(client_, request).Finish();
    EXPECT_EQ(reply.value().model().version(), last_);
    versions_.push_back(served_ = last_);
    if (versions_.size() <= 8) return;
    client_.Call(&Stub::DeleteModel, fmt::format(R"({{"model": "{}"}})", Ref(versions_.front())))
        .value();
    versions_.pop_front();
  }

  void MoveAlias() {
    v1::SetAliasRequest request;
    request.set_name(name_);
    request.set_alias("default");
    request.set_expected_version(served_);
    request.mutable_target()->set_version(served_ = AnyVersion());
    client_.Call(&Stub::SetAlias, request).value();
  }

  void Export() {
    v1::ExportModelRequest request;
    request.set_model(name_);
    const auto reply =
        client_.CallRaw("/linserve.v1.ModelService/ExportModel", {request.SerializeAsString()});
    EXPECT_THAT(reply.value(), HasSubstr("LINSERVE"));
  }

  void Describe() {
    const auto listed = client_.Call(&Stub::ListModels, fmt::format(R"({{"name": "{}"}})", name_));
    EXPECT_EQ(listed.value().models_size(), versions_.size());
    const auto got = client_.Call(&Stub::GetModel, fmt::format(R"({{"model": "{}"}})", name_));
    EXPECT_EQ(got.value().model().version(), served_);
  }

  void Evaluate() {
    v1::EvaluateRequest request;
    request.set_model(name_);
    *request.mutable_table() = LineRequest(name_, served_, 2 + Below(1000)).table();
    const auto reply = client_.Call(&Stub::Evaluate, request).value();
    EXPECT_NEAR(reply.evaluation().regression(0).mse(), 0, 1e-9);
  }

  v1::PredictRequest Question(uint64_t version, int rows) const {
    v1::PredictRequest request;
    request.set_model(version == served_ ? name_ : Ref(version));
    v1::Column* column = request.mutable_table()->add_columns();
    column->set_name("x");
    for (int row = 0; row < rows; ++row) column->mutable_numbers()->add_values(row + 1);
    return request;
  }

  static void ExpectLine(const v1::PredictResponse& reply, uint64_t version, int rows) {
    EXPECT_EQ(reply.version(), version);
    ASSERT_EQ(reply.values_size(), rows);
    for (int row = 0; row < rows; ++row) ASSERT_NEAR(reply.values(row) / (row + 1), version, 1e-6);
  }

  void Predict(int rows) {
    const uint64_t version = Below(4) ? served_ : AnyVersion();
    ExpectLine(client_.Call(&Stub::Predict, Question(version, rows)).value(), version, rows);
  }

  void PredictStream() {
    v1::PredictStreamRequest message;
    *message.mutable_request() = Question(served_, 100);
    const std::string bytes = message.SerializeAsString();
    v1::PredictStreamResponse reply;
    ASSERT_TRUE(reply.ParseFromString(
        client_.CallRaw("/linserve.v1.ModelService/PredictStream", {bytes, bytes}).value()));
    ExpectLine(reply.response(), served_, 100);
  }

  void Misbehave() {
    v1::TrainRequest ragged = LineRequest(name_, 1, 100);
    ragged.mutable_table()->mutable_columns(0)->mutable_numbers()->add_values(1);
    const std::string text = fmt::format(R"({{"model": "{}", "rows": [{{"x": "tall"}}]}})", name_);
    switch (Below(8)) {
      case 0:
        return ExpectCode(client_.PredictAtOne(fmt::format("absent{}", random_())).status,
                          StatusCode::NOT_FOUND);
      case 1:
        return ExpectCode(client_.Call(&Stub::Predict, text).status);
      case 2:
        return ExpectCode(client_.Call(&Stub::Train, ragged).status);
      case 3:
        return ExpectCode(client_.CallRaw("/linserve.v1.ModelService/Predict", {"\xff"}).status);
      case 4:
        return ExpectCode(client_.Call(&Stub::Train, WideRequest(40'000'000)).status,
                          StatusCode::RESOURCE_EXHAUSTED);
      case 5:
        return ExpectCode(
            client_.CallRaw("/linserve.v1.ModelService/ImportModel", {DamagedImport()}).status);
      case 6:  // vanishes during an upload
        EXPECT_TRUE(Upload(client_, LineRequest(name_, 1, 5000)).Send(LineRequest("", 1).table()));
        return;
      default:  // vanishes during a fit
        EXPECT_TRUE(Upload(client_, EndlessRequest()).AwaitStage(v1::STAGE_FITTING));
    }
  }

  std::string DamagedImport() const {
    v1::ImportModelRequest request;
    request.set_name(name_);
    request.set_data(std::string(100'000, 'x'));
    return request.SerializeAsString();
  }

  static void ExpectCode(const grpc::Status& status,
                         StatusCode code = StatusCode::INVALID_ARGUMENT) {
    EXPECT_THAT(status, FailsWith(code, ""));
  }

  const Client client_;
  const std::string name_;
  std::mt19937 random_;
  std::deque<uint64_t> versions_;
  uint64_t last_ = 0;
  uint64_t served_ = 0;
};

// scripts/soak makes this long enough for the trend in memory to mean something.
TEST(Soak, MixedCallsGetRightAnswersInFlatMemory) {
  constexpr int kCallers = 3;
  constexpr int kPeriods = 10;
  constexpr std::chrono::milliseconds kPace(30);  // of one caller
  const char* asked = std::getenv("LINSERVE_TEST_SOAK_SECONDS");
  const int seconds = asked == nullptr ? 2 : std::stoi(asked);
  const bool long_run = seconds >= 60;
  // With --http-listen, the metrics are kept too.
  TestServer server(
      {"--max-training-memory=64MB", "--model-cache-bytes=4KB", "--http-listen=127.0.0.1:0"});
  if (long_run) server.RestartWithDataLimit(512 << 20);

  std::atomic<int> calls = 0;
  const auto call_steadily = [&](const std::stop_token& stop, int number) {
    MixedCaller caller(server, number);
    for (; !stop.stop_requested() && !testing::Test::HasFailure(); ++calls) {
      const auto next = std::chrono::steady_clock::now() + kPace;
      caller.Step();
      std::this_thread::sleep_until(next);
    }
  };
  std::vector<std::jthread> callers(kCallers);
  for (int i = 0; i < kCallers; ++i) {
    callers[i] = std::jthread(
        [&, i](const std::stop_token& stop) { EXPECT_NO_THROW(call_steadily(stop, i)); });
  }
  std::vector<double> medians;
  while (medians.size() < kPeriods && !HasFailure()) {
    std::vector<double> samples(9);
    for (double& sample : samples) {
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds) / (9 * kPeriods));
      sample = Megabytes(server, "VmRSS");
    }
    std::ranges::sort(samples);
    medians.push_back(samples[4]);
    if (long_run) fmt::print("{} calls, {:.1f} MB resident\n", calls.load(), medians.back());
  }
  callers.clear();
  ASSERT_FALSE(HasFailure());
  if (long_run) {
    fmt::print("{:.1f} MB at the peak\n", Megabytes(server, "VmHWM"));
    EXPECT_LT(medians.back(), 1.1 * medians[2]);  // thread pools and SQLite's cache fill at first
  }
  EXPECT_THAT(server.Log(), testing::Not(HasSubstr(R"("level":"error")")));
  EXPECT_EQ(server.Stop(), 0);
}

}  // namespace
}  // namespace linserve::e2e
