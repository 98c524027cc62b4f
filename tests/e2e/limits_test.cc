#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

auto NamesLimit(const char* flag) { return FailsWith(StatusCode::RESOURCE_EXHAUSTED, flag); }

TEST(Limits, EachLimitOnATableOrModelNamesItsFlag) {
  const auto request = FromJson<v1::TrainRequest>(R"({"name": "m",
      "spec": {"targets": ["y"], "penalty": {"lambdas": [1]}},
      "rows": [{"x": "red", "y": "a"}, {"x": "green", "y": "b"}, {"x": "blue", "y": "c"},
               {"x": "red", "y": "a"}, {"x": "green", "y": "b"}, {"x": "blue", "y": "c"}]})");
  for (const auto& [flag, value] :
       std::map<std::string, std::string>{{"--max-columns", "1"},
                                          {"--max-cell-bytes", "4"},
                                          {"--max-features", "2"},
                                          {"--max-classes", "2"},
                                          {"--max-levels", "2"},
                                          {"--max-message-bytes", "150"},
                                          {"--max-training-memory", "99"}}) {
    const TestServer server({flag, value});
    EXPECT_THAT(Client(server).Call(&Stub::Train, request).status, NamesLimit(flag.c_str()));
  }
}

TEST(Limits, ACompressedMessageCountsAtItsFullSize) {
  const TestServer server({"--max-message-bytes", "100KB"});
  grpc::ClientContext context;
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  v1::TrainResponse response;
  EXPECT_THAT(Client(server).stub().Train(&context, LineRequest("m", 2, 10'000), &response),
              NamesLimit("--max-message-bytes"));
}

TEST(Limits, CompressedMessagesAreReadInCallsAndStreams) {
  const TestServer server;
  const Client client(server);
  v1::TrainStreamRequest message;
  *message.mutable_start() = LineRequest("m", 2, 50'000);
  for (const auto algorithm : {GRPC_COMPRESS_GZIP, GRPC_COMPRESS_DEFLATE}) {
    for (const auto& [method, bytes] : {std::pair{"Train", message.start().SerializeAsString()},
                                        std::pair{"TrainStream", message.SerializeAsString()}}) {
      grpc::ClientContext context;
      context.set_compression_algorithm(algorithm);
      client.CallRaw(std::string("/linserve.v1.ModelService/") + method, {bytes}, &context).value();
      const auto info = client.Call(&Stub::GetModel, R"({"model": "m"})").value();
      EXPECT_EQ(info.model().summary().rows(), 50'000);
    }
  }
  EXPECT_EQ(client.Versions().size(), 4);
  EXPECT_THAT(client.CallRaw("/linserve.v1.ModelService/Predict", {"\x1f\x8b\x08"}).status,
              FailsWith(StatusCode::INVALID_ARGUMENT, "compressed message is damaged"));
}

TEST(Limits, ACompressedMessageIsNotInflatedPastTheLimit) {
  TestServer server({"--max-message-bytes", "1MB"});
  const Client client(server);
  client.Versions();
  const double before = Megabytes(server, "VmHWM");
  const std::vector<std::string> zeros = {std::string(size_t{80} << 20, '\0')};
  for (const char* path : {"/linserve.v1.ModelService/Predict", "/grpc.health.v1.Health/Check"}) {
    grpc::ClientContext context;
    context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
    EXPECT_FALSE(client.CallRaw(path, zeros, &context).status.ok());
    EXPECT_LT(Megabytes(server, "VmHWM"), before + 40) << path;
  }
}

TEST(Limits, AMessageThatGrpcItselfRefusesIsNotTheEndOfAnUpload) {
  const TestServer server({"--max-message-bytes", "100KB"});
  const Client client(server);
  Upload upload(client, LineRequest("m", 2));
  upload.Send(LineRequest("m", 2, 100'000).table());
  EXPECT_EQ(upload.Finish().status.error_code(), StatusCode::RESOURCE_EXHAUSTED);
  ASSERT_TRUE(Logs(server, R"("method":"TrainStream")"));
  EXPECT_THAT(client.Versions(), ElementsAre());
}

TEST(Limits, ASmallRequestCannotClaimAHugeModel) {
  const TestServer server({"--max-training-memory", "200MB"});
  const Client client(server);
  EXPECT_THAT(client.Call(&Stub::Train, WideRequest(4'000'000'000)).status,
              NamesLimit("--max-features"));
  EXPECT_THAT(client.Call(&Stub::Train, WideRequest(40'000'000)).status,
              NamesLimit("--max-training-memory"));
}

TEST(Limits, ASmallRequestCannotAskForAHugeReply) {
  const TestServer server({"--max-message-bytes", "100KB"});
  const Client client(server);
  client.TrainLine("m", 2);
  auto request =
      FromJson<v1::PredictRequest>(R"({"model": "m", "table": {"columns": [{"name": "x"}]}})");
  request.mutable_table()->mutable_columns(0)->mutable_integers()->mutable_values()->Resize(50'000,
                                                                                            1);
  EXPECT_THAT(client.Call(&Stub::Predict, request).status, NamesLimit("use PredictStream"));
}

TEST(Limits, UploadsShareTheMemoryAndAStalledOneGivesItBack) {
  const TestServer server({"--max-training-memory", "20MB", "--stream-idle-seconds", "2"});
  const Client client(server);
  const v1::TrainRequest twelve_megabytes = LineRequest("m", 2, 750'000);
  Upload first(client, twelve_megabytes);
  Upload second(client, twelve_megabytes);
  const auto stalled = FailsWith(StatusCode::DEADLINE_EXCEEDED, "--stream-idle-seconds");
  EXPECT_THAT((std::vector{first.Finish(false).status, second.Finish(false).status}),
              testing::UnorderedElementsAre(stalled, NamesLimit("--max-training-memory")));
  EXPECT_THAT(Upload(client, twelve_megabytes).Finish(false).status, stalled);
}

TEST(Limits, AStreamWhoseRepliesNobodyReadsIsEnded) {
  const TestServer server({"--stream-idle-seconds", "1"});
  const Client client(server);
  client.TrainLine("m", 2);
  v1::PredictStreamRequest message;
  message.mutable_request()->set_model("m");
  *message.mutable_request()->mutable_table() = LineRequest("m", 2, 200'000).table();
  grpc::ClientContext context;
  const auto stream = client.stub().PredictStream(&context);
  int sent = 0;
  while (sent < 200 && stream->Write(message)) ++sent;
  EXPECT_LT(sent, 200);
  EXPECT_TRUE(Logs(server, R"("method":"PredictStream","code":"DEADLINE_EXCEEDED")"));
}

TEST(Limits, StreamsAndQueuedTrainingsAreBoundedWhilePredictGoesOn) {
  for (const auto& flags : {std::vector<std::string>{"--max-streams", "1"},
                            {"--max-queued-trainings", "0", "--max-trainings", "1"}}) {
    const TestServer server(flags);
    const Client client(server);
    client.TrainLine("m", 2);
    Upload running(client, EndlessRequest());
    ASSERT_TRUE(running.AwaitStage(v1::STAGE_FITTING));
    EXPECT_THAT(client.Call(&Stub::Train, LineRequest("m", 2)).status,
                NamesLimit(flags[0].c_str()));
    EXPECT_THAT(Upload(client, LineRequest("m", 2)).Finish(false).status,
                NamesLimit(flags[0].c_str()));
    EXPECT_TRUE(client.PredictAtOne("m").status.ok());
  }
}

}  // namespace
}  // namespace linserve::e2e
