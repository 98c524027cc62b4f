#include <chrono>
#include <csignal>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

const std::string kCancelledUpload = R"("method":"TrainStream","code":"CANCELLED")";

// With room for one fit, a later one succeeds only if the earlier gave up its place.
class Streams : public testing::Test {
 protected:
  TestServer server_{{"--max-trainings", "1"}};
  Client client_{server_};
};

TEST_F(Streams, AnUploadLargerThanAMessageTrainsOnEveryRow) {
  const v1::TrainRequest request = LineRequest("m", 2, 100'000);
  Upload upload(client_, request);
  for (int i = 0; i < 4; ++i) ASSERT_TRUE(upload.Send(request.table()));
  EXPECT_EQ(upload.Finish().value().model().summary().rows(), 500'000);
}

TEST_F(Streams, ABadSpecIsRefusedBeforeTheUploadEnds) {
  v1::TrainRequest request = LineRequest("m", 2);
  request.mutable_spec()->mutable_penalty()->set_lambdas(0, -1);
  EXPECT_THAT(Upload(client_, request).Finish(/*end_upload=*/false).status,
              FailsWith(StatusCode::INVALID_ARGUMENT, "lambda"));
}

TEST_F(Streams, ACancelledUploadTrainsNothing) {
  constexpr int kTries = 50;
  for (int i = 0; i < kTries; ++i) {
    const Upload upload(client_, LineRequest("partial", 2));
    // A round trip on the same connection, after which the server has the first message.
    client_.Versions();
  }
  ASSERT_TRUE(Logs(server_, kCancelledUpload, kTries));
  EXPECT_THAT(client_.Versions(), ElementsAre());
}

TEST_F(Streams, AClientThatIsKilledMidUploadTrainsNothing) {
  const harness::TempDir folder;
  std::string csv = "x,y\n";
  for (int row = 0; row < 3'000'000; ++row) csv += "1.5,2.5\n2,3.5\n";
  harness::Process cli({harness::ProgramPath("linserve"), "--server", server_.address(), "train",
                        "partial", folder.Write("big.csv", csv), "--target", "y"});
  const std::string status_file = fmt::format("/proc/{}/status", server_.process().pid());
  const auto resident_kb = [&] {
    const std::string status = harness::ReadFile(status_file);
    return std::stol(status.substr(status.find("VmRSS:") + 6));
  };
  const long idle = resident_kb();
  // The whole table takes 96 MB, so the upload is then well under way and far from its end.
  ASSERT_TRUE(Eventually([&] { return resident_kb() > idle + 15'000; }));
  cli.Signal(SIGKILL);
  ASSERT_TRUE(Logs(server_, kCancelledUpload));
  EXPECT_THAT(client_.Versions(), ElementsAre());
}

TEST_F(Streams, CancellingStopsARunningFitAndAQueuedOne) {
  Upload running(client_, EndlessRequest());
  ASSERT_TRUE(running.AwaitStage(v1::STAGE_FITTING));
  Upload queued(client_, LineRequest("queued", 2));
  ASSERT_TRUE(queued.AwaitStage(v1::STAGE_QUEUED));
  queued.Cancel();
  ASSERT_TRUE(Logs(server_, kCancelledUpload));
  running.Cancel();
  client_.TrainLine("m", 2);
  EXPECT_THAT(client_.Versions(), ElementsAre("m@1"));
}

TEST_F(Streams, AClientThatIsKilledMidFitFreesItsPlace) {
  const harness::TempDir folder;
  const std::string spec =
      folder.Write("spec.json", R"({"targets": ["y"], "penalty": {"lambdas": [0]},
      "solver": {"kind": "SOLVER_GRADIENT_DESCENT", "learning_rate": 1e-11,
                 "max_iterations": 4000000000}})");
  TestServer server({"--max-trainings", "1", "--max-queued-trainings", "0"});
  const Client client(server);
  harness::Process cli({harness::ProgramPath("linserve"), "--server", server.address(), "train",
                        "endless", "-", "--spec", spec},
                       {"x,y\n1,2.5\n2,4\n4,9\n"});
  // A request without rows is refused for want of room once the fit runs, and never takes room.
  const auto is_full = [&] {
    return client.Call(&Stub::Train, LineRequest("m", 2, 0)).status.error_code() ==
           StatusCode::RESOURCE_EXHAUSTED;
  };
  ASSERT_TRUE(Eventually([&] { return is_full() || !cli.Running(); }));
  ASSERT_TRUE(cli.Running()) << cli.Err();
  cli.Signal(SIGKILL);
  ASSERT_TRUE(Logs(server, kCancelledUpload));
  client.TrainLine("m", 2);
  EXPECT_THAT(client.Versions(), ElementsAre("m@1"));
}

TEST_F(Streams, ADeadlineStopsAFit) {
  client_.Versions();
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  v1::TrainResponse response;
  EXPECT_EQ(client_.stub().Train(&context, EndlessRequest(), &response).error_code(),
            StatusCode::DEADLINE_EXCEEDED);
  client_.TrainLine("m", 2);
  EXPECT_THAT(client_.Versions(), ElementsAre("m@1"));
}

TEST_F(Streams, PredictAnswersWhileTrainingIsBusy) {
  client_.TrainLine("m", 2);
  Upload running(client_, EndlessRequest());
  ASSERT_TRUE(running.AwaitStage(v1::STAGE_FITTING));
  for (int i = 0; i < 100; ++i) EXPECT_NEAR(client_.PredictAtOne("m").value().values(0), 2, 1e-12);
  v1::PredictRequest batch;
  batch.set_model("m");
  *batch.mutable_table() = LineRequest("m", 2, 200'000).table();
  EXPECT_EQ(client_.Call(&Stub::Predict, batch).value().row_count(), 200'000);
}

TEST_F(Streams, PredictStreamSplitsLargeRepliesAndKeepsItsVersion) {
  client_.TrainLine("m", 2);
  constexpr int kRows = 200'000;  // with four numbers a row, 6.4 MB
  auto message = FromJson<v1::PredictStreamRequest>(R"({"request": {"model": "m",
      "options": {"scores": true, "interval_level": 0.9}}})");
  *message.mutable_request()->mutable_table() = LineRequest("m", 2, kRows).table();
  grpc::ClientContext context;
  const auto stream = client_.stub().PredictStream(&context);
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(stream->Write(message));
    v1::PredictStreamResponse reply;
    for (int64_t row = 0; row < kRows; row += reply.response().row_count()) {
      ASSERT_TRUE(stream->Read(&reply));
      EXPECT_EQ(reply.response().version(), 1);
      EXPECT_EQ(reply.response().scores_size(), reply.response().row_count());
      EXPECT_NEAR(reply.response().values(0), 2 * (row * row % 101), 1e-9);
    }
    client_.TrainLine("m", 3);
    message.mutable_request()->clear_model();
    message.mutable_request()->clear_options();
  }
  stream->Write(FromJson<v1::PredictStreamRequest>(R"({"request": {"rows": [{"x": "tall"}]}})"));
  EXPECT_THAT(stream->Finish(), FailsWith(StatusCode::INVALID_ARGUMENT, "row 400001"));
}

TEST_F(Streams, EvaluateStreamCoversEveryMessage) {
  client_.TrainLine("m", 2);
  grpc::ClientContext context;
  v1::EvaluateStreamResponse reply;
  const auto stream = client_.stub().EvaluateStream(&context, &reply);
  for (const char* json :
       {R"({"request": {"model": "m"}})", R"({"request": {"rows": [{"x": 1, "y": 3}]}})",
        R"({"request": {"rows": [{"x": 2, "y": 1}]}})"}) {
    stream->Write(FromJson<v1::EvaluateStreamRequest>(json));
  }
  stream->WritesDone();
  ASSERT_TRUE(stream->Finish().ok());
  EXPECT_NEAR(reply.response().evaluation().regression(0).mse(), (1 + 9) / 2.0, 1e-12);
}

}  // namespace
}  // namespace linserve::e2e
