#include <algorithm>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

using testing::DoubleNear;

class Service : public testing::Test {
 protected:
  TestServer server_;
  Client client_{server_};
};

TEST_F(Service, TrainsPredictsAndEvaluatesFromJsonRows) {
  // Least squares through (0, 1), (1, 2), (2, 6) is y = 0.5 + 2.5 x, with residuals .5, -1, .5.
  const std::string rows = R"("rows": [{"x": 0, "y": 1}, {"x": 1, "y": 2}, {"x": 2, "y": 6}])";
  const v1::TrainResponse trained =
      client_
          .Call(&Stub::Train, R"({"name": "m", "tags": {"owner": "me"},
                "spec": {"targets": ["y"], "penalty": {"lambdas": [0]}},)" +
                                  rows + "}")
          .value();
  EXPECT_EQ(trained.default_version(), 1);
  EXPECT_EQ(trained.model().spec().task(), v1::TASK_REGRESSION);
  EXPECT_EQ(trained.model().tags().at("owner"), "me");
  EXPECT_THAT(trained.model().data_fingerprint(), testing::MatchesRegex("xxh3:[0-9a-f]{32}"));

  const v1::PredictResponse predicted = client_.PredictAtOne("m").value();
  EXPECT_EQ(predicted.version(), 1);
  EXPECT_THAT(predicted.values(), ElementsAre(DoubleNear(3, 1e-12)));
  const auto evaluated = client_.Call(&Stub::Evaluate, R"({"model": "m",)" + rows + "}").value();
  EXPECT_NEAR(evaluated.evaluation().regression(0).mse(), 0.5, 1e-12);
  EXPECT_NEAR(evaluated.evaluation().regression(0).mae(), 2.0 / 3, 1e-12);
}

TEST_F(Service, ColumnsBindByNameAndExtraOnesAreIgnored) {
  client_.TrainLine("m", 2);
  const auto reply = client_.Call(&Stub::Predict, R"({"model": "m", "table": {"columns": [
      {"name": "extra", "numbers": {"values": ["Infinity"]}},
      {"name": "x", "integers": {"values": [4]}}]}})");
  EXPECT_THAT(reply.value().values(), ElementsAre(DoubleNear(8, 1e-12)));
}

TEST_F(Service, ABareNameFollowsTrainingUnlessToldNotTo) {
  client_.TrainLine("m", 2);
  client_.TrainLine("m", 3);
  v1::TrainRequest request = LineRequest("m", 4);
  request.set_no_promote(true);
  request.add_aliases("staging");
  const v1::TrainResponse trained = client_.Call(&Stub::Train, request).value();
  EXPECT_EQ(trained.default_version(), 2);
  EXPECT_THAT(trained.model().aliases(), ElementsAre("staging"));
  EXPECT_NEAR(client_.PredictAtOne("m@1").value().values(0), 2, 1e-12);
  EXPECT_NEAR(client_.PredictAtOne("m").value().values(0), 3, 1e-12);
  EXPECT_NEAR(client_.PredictAtOne("m@staging").value().values(0), 4, 1e-12);
}

TEST_F(Service, ARetryMakesOneVersionHoweverItIsChunked) {
  v1::TrainRequest request = LineRequest("m", 2);
  request.set_request_id("job-1");
  v1::TrainRequest twice = request;
  for (v1::Column& column : *twice.mutable_table()->mutable_columns()) {
    const v1::NumberValues once = column.numbers();
    column.mutable_numbers()->MergeFrom(once);
  }
  EXPECT_EQ(client_.Call(&Stub::Train, twice).value().model().version(), 1);
  Upload upload(client_, request);
  upload.Send(request.table());
  EXPECT_EQ(upload.Finish().value().model().version(), 1);

  const auto refused = FailsWith(StatusCode::INVALID_ARGUMENT, "job-1");
  EXPECT_THAT(client_.Call(&Stub::Train, request).status, refused);
  twice.mutable_spec()->mutable_penalty()->set_lambdas(0, 1);
  EXPECT_THAT(client_.Call(&Stub::Train, twice).status, refused);
  EXPECT_THAT(client_.Versions(), ElementsAre("m@1"));
}

TEST_F(Service, DeletesOnlyWhatIsAskedInSoManyWords) {
  for (int i = 0; i < 3; ++i) client_.TrainLine("m", 2);
  const auto remove = [&](const char* json) { return client_.Call(&Stub::DeleteModel, json); };
  for (const char* vague : {R"({"model": "m"})", R"({"model": "m@default"})",
                            R"({"model": "m@1", "all_versions": true})"}) {
    EXPECT_EQ(remove(vague).status.error_code(), StatusCode::INVALID_ARGUMENT) << vague;
  }
  EXPECT_THAT(remove(R"({"model": "m@3"})").status,
              FailsWith(StatusCode::FAILED_PRECONDITION, "'default'"));
  EXPECT_THAT(remove(R"({"model": "m@3", "force": true})").value().versions(), ElementsAre(3));
  EXPECT_EQ(client_.PredictAtOne("m").status.error_code(), StatusCode::NOT_FOUND);
  EXPECT_THAT(remove(R"({"model": "m", "all_versions": true})").value().versions(),
              ElementsAre(1, 2));
  EXPECT_EQ(client_.PredictAtOne("m@1").status.error_code(), StatusCode::NOT_FOUND);
  EXPECT_EQ(client_.TrainLine("m", 2), 4);
}

TEST_F(Service, ListsVersionsAPageAtATime) {
  for (const char* name : {"b", "a", "b", "c"}) client_.TrainLine(name, 2);
  auto request = FromJson<v1::ListModelsRequest>(R"({"page_size": 2})");
  const v1::ListModelsResponse first = client_.Call(&Stub::ListModels, request).value();
  request.set_page_token(first.next_page_token());
  const v1::ListModelsResponse second = client_.Call(&Stub::ListModels, request).value();
  EXPECT_EQ(first.models(0).name(), "a");
  EXPECT_EQ(first.models(0).rows(), 4);
  EXPECT_EQ(second.models(0).version(), 2);
  EXPECT_THAT(second.models(0).aliases(), ElementsAre("default"));
  EXPECT_EQ(second.models(1).name(), "c");
  EXPECT_EQ(second.next_page_token(), "");
  EXPECT_EQ(client_.Call(&Stub::ListModels, R"({"name": "b"})").value().models_size(), 2);
}

TEST_F(Service, CoefficientPagesFitADefaultClientAndStayOnOneVersion) {
  v1::TrainRequest wide = WideRequest(60'000);
  wide.set_name("m");
  wide.mutable_table()->mutable_columns(1)->set_name(std::string(100, 'v'));
  client_.Call(&Stub::Train, wide).value();
  auto request = FromJson<v1::ListCoefficientsRequest>(R"({"model": "m"})");
  int pages = 0;
  int coefficients = 0;
  do {
    const auto page = client_.Call(&Stub::ListCoefficients, request).value();
    request.set_page_token(page.next_page_token());
    coefficients += page.coefficients_size();
    ++pages;
    client_.TrainLine("m", 2);
  } while (!request.page_token().empty());
  EXPECT_GT(pages, 1);
  EXPECT_EQ(coefficients, 60'001);
}

TEST_F(Service, HealthAndReflectionKnowTheService) {
  // Field 1 of the request is the service's name, and of the reply its status: 1 is SERVING.
  const std::string service = "\x0a\x18linserve.v1.ModelService";
  EXPECT_EQ(client_.CallRaw("/grpc.health.v1.Health/Check", {""}).value(), "\x08\x01");
  EXPECT_EQ(client_.CallRaw("/grpc.health.v1.Health/Check", {service}).value(), "\x08\x01");

  // Field 7 lists the services, and field 4 asks for the file that defines a symbol.
  const std::string reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  EXPECT_THAT(client_.CallRaw(reflection, {"\x3a\x01*"}).value(), HasSubstr(service));
  EXPECT_THAT(client_.CallRaw(reflection, {"\x22\x18linserve.v1.ModelService"}).value(),
              HasSubstr("TrainStreamRequest"));
  EXPECT_THAT(client_.CallRaw(reflection, {"\x22\x15grpc.health.v1.Health"}).value(),
              HasSubstr("HealthCheckRequest"));
}

}  // namespace
}  // namespace linserve::e2e
