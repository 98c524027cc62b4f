#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

struct BadCase {
  std::string json;
  std::string cause;
  StatusCode code = StatusCode::INVALID_ARGUMENT;
};

// Whatever a test sends, nothing new is stored and the server goes on.
class BadInput : public testing::Test {
 protected:
  void SetUp() override { client_.TrainLine("m", 2); }
  void TearDown() override {
    EXPECT_THAT(client_.Versions(), ElementsAre("m@1"));
    EXPECT_TRUE(client_.PredictAtOne("m").status.ok());
  }

  template <typename Method>
  void ExpectRefusals(Method method, const std::vector<BadCase>& cases) {
    for (const BadCase& bad : cases) {
      EXPECT_THAT(client_.Call(method, bad.json).status, FailsWith(bad.code, bad.cause))
          << bad.json;
    }
  }

  TestServer server_;
  Client client_{server_};
};

std::string TrainJson(const std::string& spec, const std::string& data) {
  return R"({"name": "m", "spec": {)" + spec + "}, " + data + "}";
}

const std::string kTargetY = R"("targets": ["y"])";
const std::string kGoodRows = R"("rows": [{"x": 1, "y": 2.5}, {"x": 5, "y": 4}, {"x": 2, "y": 3}])";
const std::string kRagged = R"("table": {"columns": [{"name": "x", "numbers": {"values": [1, 2]}},
                                                     {"name": "y", "numbers": {"values": [1]}}]})";
const std::string kInfinite = R"("table": {"columns": [
    {"name": "x", "numbers": {"values": [1, "Infinity", 3]}},
    {"name": "y", "numbers": {"values": [1.5, 2, 3]}}]})";

TEST_F(BadInput, Train) {
  ExpectRefusals(
      &Stub::Train,
      {{TrainJson(kTargetY, kRagged), "'y'"},
       {TrainJson(kTargetY, R"("rows": [])"), "no rows"},
       {TrainJson(kTargetY, R"("table": {"columns": [{"name": "y", "numbers": {}}]})"), "no rows"},
       {TrainJson(kTargetY, kInfinite), "'x', row 2"},
       {TrainJson("", kGoodRows), "target"},
       {TrainJson(R"("targets": ["z"])", kGoodRows), "'z'"},
       {TrainJson(kTargetY + R"(, "inputs": {"drop": ["z"]})", kGoodRows), "'z'"},
       {TrainJson(kTargetY + R"(, "penalty": {"lambdas": [-1]})", kGoodRows), "lambda"},
       {TrainJson(kTargetY + R"(, "loss": {"kind": 99})", kGoodRows), "spec.loss.kind"},
       {TrainJson(kTargetY, R"("rows": [{"x": 1, "y": "a"}, {"x": 2, "y": "a"}])"), "class"},
       {TrainJson(kTargetY + R"(, "task": "TASK_REGRESSION")",
                  R"("rows": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}])"),
        "'y'"},
       {TrainJson(kTargetY + R"(, "weight_column": "w")",
                  R"("rows": [{"x": 1, "y": 2.5, "w": 1}, {"x": 2, "y": 3, "w": -1}])"),
        "'w', row 2"},
       {TrainJson(kTargetY, kGoodRows + R"(, "aliases": ["1st"])"), "'1st' is not an alias"},
       {TrainJson(kTargetY, kGoodRows + R"(, "word_vectors": {"dimension": 2, "words": ["a"]})"),
        "word_vectors"},
       {R"({"name": "../m"})", "not a model name"}});
}

std::vector<BadCase> BadQuestions() {
  return {{R"({"model": "m", )" + kRagged + "}", "'y'"},
          {R"({"model": "m", )" + kInfinite + "}", "'x', row 2"},
          {R"({"model": "m"})", "no rows"},
          {R"({"model": "m", "rows": [{"y": 1}]})", "'x'"},
          {R"({"model": "m", "rows": [{"x": 1, "y": 1}, {"y": 1}]})", "'x', row 2"},
          {R"({"model": "m", "rows": [{"x": "tall", "y": 1}]})", "'tall'"},
          {R"({"model": "m", "rows": [{"x": [1, 2], "y": 1}]})", "'x'"},
          {"{" + kGoodRows + "}", "not a model name"},
          {R"({"model": "other", )" + kGoodRows + "}", "'other'", StatusCode::NOT_FOUND},
          {R"({"model": "m@2", )" + kGoodRows + "}", "version 2", StatusCode::NOT_FOUND},
          {R"({"model": "m@beta", )" + kGoodRows + "}", "'beta'", StatusCode::NOT_FOUND}};
}

TEST_F(BadInput, Predict) { ExpectRefusals(&Stub::Predict, BadQuestions()); }

TEST_F(BadInput, Evaluate) {
  ExpectRefusals(&Stub::Evaluate, BadQuestions());
  ExpectRefusals(&Stub::Evaluate, {{R"({"model": "m", "rows": [{"x": 1}]})", "'y'"}});
}

TEST_F(BadInput, RegistryCalls) {
  const BadCase unknown = {R"({"model": "other@1"})", "'other'", StatusCode::NOT_FOUND};
  ExpectRefusals(&Stub::GetModel, {unknown});
  ExpectRefusals(&Stub::DeleteModel, {unknown});
  ExpectRefusals(&Stub::ListCoefficients,
                 {unknown,
                  {R"({"model": "m", "page_token": "other:1:1"})", "page_token"},
                  {R"({"model": "m", "confidence_level": 95})", "level"}});
  ExpectRefusals(&Stub::ListModels, {{R"({"name": "other"})", "'other'", StatusCode::NOT_FOUND},
                                     {R"({"page_token": "nonsense"})", "page_token"}});
}

TEST_F(BadInput, StreamsWithoutAStart) {
  for (const char* method : {"TrainStream", "PredictStream", "EvaluateStream"}) {
    for (const auto& messages : {std::vector<std::string>{}, std::vector<std::string>{""}}) {
      const auto reply =
          client_.CallRaw(std::string("/linserve.v1.ModelService/") + method, messages);
      EXPECT_EQ(reply.status.error_code(), StatusCode::INVALID_ARGUMENT) << method;
    }
  }
}

TEST_F(BadInput, AMalformedMessageIsNotTheEndOfAnUpload) {
  v1::TrainStreamRequest start;
  *start.mutable_start() = LineRequest("m", 3);
  const auto reply = client_.CallRaw("/linserve.v1.ModelService/TrainStream",
                                     {start.SerializeAsString(), "\xff\xff"});
  EXPECT_THAT(reply.status, FailsWith(StatusCode::INVALID_ARGUMENT, "TrainStreamRequest"));
}

TEST_F(BadInput, AHugeNameStillGetsItsErrorThrough) {
  std::string name;
  for (int i = 0; i < 100'000; ++i) name += "é";
  EXPECT_THAT(client_.PredictAtOne(name).status,
              FailsWith(StatusCode::INVALID_ARGUMENT, "é' is not a model name"));
}

TEST_F(BadInput, TheLogHasTheCallersRequestIdAndNoCell) {
  grpc::ClientContext context;
  context.AddMetadata("x-request-id", "trace\"7");
  const auto request = FromJson<v1::PredictRequest>(R"({"model": "m", "rows": [{"x": "secret"}]})");
  v1::PredictResponse response;
  EXPECT_THAT(client_.stub().Predict(&context, request, &response),
              FailsWith(StatusCode::INVALID_ARGUMENT, "secret"));
  EXPECT_EQ(context.GetServerTrailingMetadata().count("x-request-id"), 1);
  EXPECT_THAT(server_.Log(), HasSubstr(R"("request_id":"trace\"7")"));
  EXPECT_THAT(server_.Log(), testing::Not(HasSubstr("secret")));
}

}  // namespace
}  // namespace linserve::e2e
