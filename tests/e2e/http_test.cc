#include <csignal>
#include <cstring>
#include <deque>

#include <zlib.h>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"

namespace linserve::e2e {
namespace {

constexpr const char* kLineAtOne = R"({"model": "line", "rows": [{"x": 1}]})";

// Matches an HttpAnswer.
testing::Matcher<HttpAnswer> Answers(int status, const std::string& text = "") {
  return testing::AllOf(testing::Field("status", &HttpAnswer::status, status),
                        testing::Field("body", &HttpAnswer::body, HasSubstr(text)));
}

std::string AsJson(const google::protobuf::Message& message) {
  std::string json;
  EXPECT_TRUE(google::protobuf::util::MessageToJsonString(message, &json).ok());
  return json;
}

std::string Deflated(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  return packed.substr(0, size);
}

std::string PredictHead(const std::string& headers) {
  return fmt::format(
      "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{}\r\n",
      MethodPath("Predict"), headers);
}

std::string InChunks(const std::string& body, size_t step) {
  std::string request = PredictHead("Transfer-Encoding: chunked\r\n");
  for (size_t at = 0; at < body.size(); at += step) {
    const std::string piece = body.substr(at, step);
    request += fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
  }
  return request + "0\r\n\r\n";
}

std::string EndlessText(const std::string& headers = "") {
  return PostText(MethodPath("Train"), AsJson(EndlessRequest()), headers);
}

bool GaugeReaches(const TestServer& server, const char* name, double value) {
  return Eventually([&] { return Metric(server, name) == value; });
}

TEST(Http, JsonAndProtoGiveTheAnswersOfGrpc) {
  const TestServer server(WithHttp());
  const HttpAnswer trained =
      AskMethod(server, "Train", AsJson(LineRequest("line", 1.0 / 3)), "X-Request-Id: 5%41\r\n");
  ASSERT_THAT(trained, Answers(200));
  EXPECT_THAT(trained.head, HasSubstr("X-Request-Id: 5%41\r\n"));
  const v1::PredictResponse expected = Client(server).PredictAtOne("line").value();
  EXPECT_EQ(AskMethod(server, "Predict", kLineAtOne).json()["values"][0], expected.values(0));

  const std::string bytes = FromJson<v1::PredictRequest>(kLineAtOne).SerializeAsString();
  EXPECT_EQ(
      Ask(server,
          fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/proto\r\n"
                      "Content-Length: {}\r\n\r\n{}",
                      MethodPath("Predict"), bytes.size(), bytes))
          .body,
      expected.SerializeAsString());
}

TEST(Http, ErrorsHaveConnectsCodesAndNameTheirCause) {
  const TestServer server(WithHttp());
  EXPECT_THAT(AskMethod(server, "Predict", kLineAtOne), Answers(404, R"("code":"not_found")"));
  EXPECT_THAT(AskMethod(server, "Predict", R"({"modle": "m"})"), Answers(400, "modle"));
  EXPECT_EQ(AskMethod(server, "Predict", "{\"\xff").json()["code"], "invalid_argument");
  EXPECT_THAT(AskMethod(server, "Predict", R"({"rows":)" + std::string(100'000, '[')),
              Answers(400, "nested"));
  EXPECT_THAT(AskMethod(server, "Predict", R"({"model": "\")" + std::string(99, '[') + "\"}"),
              Answers(400, "name"));
  EXPECT_THAT(AskMethod(server, "TrainStream", "{}"), Answers(501, "gRPC"));
  EXPECT_THAT(AskMethod(server, "ModelInfer", "{}"), Answers(404));
  EXPECT_THAT(AskMethod(server, "ListModels", "{}", "Connect-Timeout-Ms: soon\r\n"), Answers(400));
  EXPECT_THAT(Ask(server, GetText(MethodPath("ListModels"))), Answers(405, "POST"));
}

TEST(Http, OneConnectionCarriesRequestsOfEveryFraming) {
  const TestServer server(WithHttp());
  Client(server).TrainLine("line", 2);
  HttpConnection connection(server);
  const std::string padded = kLineAtOne + std::string(1'000'000, ' ');
  connection.Send(
      InChunks(kLineAtOne, 1) + InChunks(padded, 300'000) +
      PostText(MethodPath("Predict"), Deflated(padded), "Content-Encoding: deflate\r\n") +
      PostText(MethodPath("Predict"), kLineAtOne, "Range: bytes=0-1,2-3\r\n"));
  for (int i = 0; i < 4; ++i) EXPECT_THAT(connection.Receive(), Answers(200, "values")) << i;
  connection.Send(PredictHead(
      fmt::format("Expect: 100-continue\r\nContent-Length: {}\r\n", std::strlen(kLineAtOne))));
  EXPECT_THAT(connection.Receive(), Answers(100));
  connection.Send(kLineAtOne);
  EXPECT_THAT(connection.Receive(), Answers(200, "values"));
}

TEST(Http, TheMessageLimitHoldsForDeclaredChunkedAndCompressedBodies) {
  const TestServer server(WithHttp({"--max-message-bytes", "10000"}));
  const auto refused = Answers(429, "--max-message-bytes");
  EXPECT_THAT(AskMethod(server, "ListModels", "{}" + std::string(9998, ' ')), Answers(200));
  EXPECT_THAT(AskMethod(server, "ListModels", "{}" + std::string(9999, ' ')), refused);
  EXPECT_THAT(AskMethod(server, "ListModels", std::string(8'000'000, ' ')), refused);
  EXPECT_THAT(Ask(server, PredictHead("Expect: 100-continue\r\nContent-Length: 99999999999\r\n")),
              refused);
  EXPECT_THAT(Ask(server, InChunks(std::string(10'001, ' '), 100)), refused);
  EXPECT_THAT(AskMethod(server, "Predict", Deflated(std::string(5'000'000, ' ')),
                        "Content-Encoding: deflate\r\n"),
              refused);
}

TEST(Http, SmallJsonThatWouldParseToAHugeMessageIsRefused) {
  const TestServer server(WithHttp({"--max-message-bytes", "2MB"}));
  std::string list = "[{}";
  for (int i = 0; i < 300'000; ++i) list += ",{}";
  const auto refused = Answers(429, "values, and --max-message-bytes");
  EXPECT_THAT(AskMethod(server, "Predict", R"({"rows":)" + list + "]}"), refused);
  EXPECT_THAT(Ask(server, PostText("/v2/models/m/infer", R"({"inputs":)" + list + "]}")), refused);
}

TEST(Http, MalformedRequestsAreRefusedAndEndTheirConnection) {
  const TestServer server(WithHttp());
  const std::string chunked = PredictHead("Transfer-Encoding: chunked\r\n");
  const std::string endless(200'000, '0');
  const auto packed = [](const std::string& body, const std::string& coding) {
    return PostText(MethodPath("ListModels"), body, "Content-Encoding: " + coding + "\r\n");
  };
  const std::vector<std::pair<std::string, int>> cases = {
      {"\x16\x03\x01", 400},
      {"NONSENSE\r\n\r\n", 400},
      {GetText("/" + endless), 431},
      {GetText("/healthz", "A: " + endless + "\r\n"), 431},
      {chunked + endless, 400},
      {chunked + "zz\r\n", 400},
      {PredictHead("Content-Length: -1\r\n"), 400},
      {PredictHead("Content-Length: 0\r\nContent-Length: 5\r\n"), 400},
      {PredictHead("Content-Length: 0\r\nTransfer-Encoding: chunked\r\n"), 400},
      {PredictHead("Content-Length : 5\r\n"), 400},
      {PredictHead("A: b\nContent-Length: 5\r\n"), 400},
      {PredictHead("Transfer-Encoding: gzip, chunked\r\n"), 400},
      {chunked + "2\r\n{}0\r\n\r\n", 400},
      {chunked + "2\n{}\r\n0\r\n\r\n", 400},
      {"GET /healthz HTTP/1.1\r\n\r\n", 400},
      {"GET /healthz HTTP/1.1\n\n", 400},
      {GetText("/healthz", "Host: a\r\nHost: b\r\n"), 400},
      {"GET /healthz HTTP/1.0\r\n\r\n", 200},
      {GetText("/healthz", "Connection: Close\r\n"), 200},
      {packed("{}", "gzip"), 400},
      {packed(Deflated("{}") + "more", "deflate"), 400},
      {packed(Deflated("{}").substr(0, 6), "deflate"), 400},
      {packed("{}", "br"), 501},
      // A body that nobody read must not be taken for the next request.
      {PostText("/nowhere", GetText("/healthz")), 404},
      {GetText("/healthz", "Content-Length: 5\r\n"), 200}};
  for (const auto& [request, status] : cases) {
    SCOPED_TRACE(request.substr(0, 160));
    HttpConnection connection(server);
    connection.Send(request + GetText("/healthz"));
    EXPECT_THAT(connection.Receive(), Answers(status));
    EXPECT_EQ(connection.Receive().status, 0);
  }
  EXPECT_THAT(Ask(server, GetText("/" + std::string(8000, 'a'))), Answers(404));
}

TEST(Http, TargetsMayBeAbsoluteOrEscapedOrFollowAnEmptyLine) {
  const TestServer server(WithHttp());
  HttpConnection connection(server);
  connection.Send("\r\n" + GetText("http://localhost:1/health%7A?a=b"));
  const HttpAnswer answer = connection.Receive();
  EXPECT_THAT(answer, Answers(200));
  EXPECT_THAT(answer.head, testing::ContainsRegex("\r\nDate: [A-Z][a-z]{2}, .* GMT\r\n"));
  connection.Send(GetText("http://example.com/metrics"));
  EXPECT_THAT(connection.Receive(), Answers(403));
}

TEST(Http, TheServersOwnPageMayOnlyRead) {
  const TestServer server(WithHttp());
  const std::string own = "Host: localhost:1\r\nOrigin: http://localhost:1\r\n";
  EXPECT_THAT(AskMethod(server, "ListModels", "{}", own), Answers(200));
  for (const char* method : {"Train", "SetAlias", "DeleteModel"}) {
    EXPECT_THAT(AskMethod(server, method, "{}", own), Answers(403, "role monitor")) << method;
  }
  const std::string link = "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Mode: navigate\r\n";
  EXPECT_THAT(Ask(server, GetText("/ui/", link)).head,
              HasSubstr("Content-Security-Policy: default-src 'none'"));
  EXPECT_THAT(Ask(server, GetText("/metrics", link)), Answers(403));
}

TEST(Http, PagesOfOtherOriginsCannotCall) {
  const TestServer server(WithHttp());
  for (const char* header :
       {"Origin: https://example.com\r\n", "Origin: null\r\n", "Sec-Fetch-Site: cross-site\r\n",
        "Origin: http://localhost:1\r\n", "Sec-Fetch-Site: same-site\r\n",
        "Host: example.com\r\nOrigin: http://example.com\r\n", "Host: example.com:80\r\n",
        "Host: localhost.example.com\r\n"}) {
    SCOPED_TRACE(header);
    EXPECT_THAT(AskMethod(server, "ListModels", "{}", header), Answers(403));
    EXPECT_THAT(Ask(server, PostText("/v2/models/m/infer", "{}", header)), Answers(403));
    EXPECT_THAT(Ask(server, GetText("/metrics", header)), Answers(403));
    EXPECT_THAT(Ask(server, GetText("/ui/", header)), Answers(403));
  }
  for (const char* header : {"Host: localhost:1\r\n", "Host: 127.0.0.1\r\n", "Host: [::1]:1\r\n"}) {
    EXPECT_THAT(AskMethod(server, "ListModels", "{}", header), Answers(200)) << header;
  }
  for (const char* type :
       {"text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"}) {
    EXPECT_THAT(
        Ask(server, fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {}\r\n\r\n",
                                MethodPath("ListModels"), type)),
        Answers(415, "application/json"));
  }
  const HttpAnswer preflight =
      Ask(server, "OPTIONS " + MethodPath("Train") + " HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_EQ(preflight.status, 405);
  EXPECT_THAT(preflight.head, testing::Not(HasSubstr("Access-Control")));
}

TEST(Http, IdleConnectionsAndBusyCallsDoNotStarveHealth) {
  const TestServer server(WithHttp({"--max-streams", "1"}));
  HttpConnection fit(server);
  fit.Send(EndlessText());
  ASSERT_TRUE(GaugeReaches(server, "linserve_trainings_running", 1));
  std::deque<HttpConnection> idle;
  for (int i = 0; i < 400; ++i) idle.emplace_back(server).Send(i % 2 == 0 ? "" : "GET /hea");
  EXPECT_THAT(Ask(server, GetText("/healthz")), Answers(200));
  EXPECT_THAT(Ask(server, GetText("/readyz")), Answers(200));
  EXPECT_THAT(AskMethod(server, "ListModels", "{}"), Answers(429, "--max-streams"));
  EXPECT_EQ(idle.front().Receive().status, 0);
  EXPECT_EQ(Metric(server, "linserve_trainings_running"), 1);
}

TEST(Http, AStalledBodyIsTimedOut) {
  const TestServer server(WithHttp({"--stream-idle-seconds", "1"}));
  EXPECT_THAT(Ask(server, PredictHead("Content-Length: 10\r\n") + "{}"),
              Answers(504, "--stream-idle-seconds"));
}

TEST(Http, AFitEndsWhenItsCallerGoesOrItsTimeoutPasses) {
  const TestServer server(WithHttp({"--max-trainings", "1"}));
  {
    HttpConnection running(server);
    HttpConnection queued(server);
    running.Send(EndlessText());
    queued.Send(EndlessText());
    ASSERT_TRUE(GaugeReaches(server, "linserve_trainings_queued", 1));
    EXPECT_GT(Metric(server, "linserve_training_memory_bytes"), 0);
  }
  EXPECT_TRUE(Logs(server, "CANCELLED", 2));
  EXPECT_EQ(Metric(server, "linserve_training_memory_bytes"), 0);
  EXPECT_THAT(Ask(server, EndlessText("Connect-Timeout-Ms: 50\r\n")),
              Answers(504, "deadline_exceeded"));
  EXPECT_THAT(Client(server).Versions(), testing::IsEmpty());
}

TEST(Http, DrainingFailsReadinessAndLetsCallsFinish) {
  TestServer server(WithHttp({"--drain-seconds", "600"}));
  Client(server).TrainLine("line", 2);
  const HttpConnection idle(server);
  HttpConnection call(server);
  call.Send(PredictHead(
      fmt::format("Expect: 100-continue\r\nContent-Length: {}\r\n", std::strlen(kLineAtOne))));
  ASSERT_THAT(call.Receive(), Answers(100));
  server.process().Signal(SIGTERM);
  ASSERT_TRUE(Logs(server, "draining"));
  EXPECT_THAT(Ask(server, GetText("/readyz")), Answers(503));
  EXPECT_THAT(Ask(server, GetText("/v2/health/ready")), Answers(503));
  EXPECT_THAT(Ask(server, GetText("/healthz")), Answers(200));
  EXPECT_THAT(AskMethod(server, "Predict", kLineAtOne), Answers(503, "unavailable"));
  call.Send(kLineAtOne);
  EXPECT_THAT(call.Receive(), Answers(200, "values"));
  EXPECT_EQ(server.process().Wait().exit_code, 0);
}

TEST(Http, AFitPastTheGracePeriodIsCancelled) {
  TestServer server(WithHttp({"--drain-seconds", "0"}));
  const HttpConnection fit(server);
  fit.Send(EndlessText());
  ASSERT_TRUE(GaugeReaches(server, "linserve_trainings_running", 1));
  EXPECT_EQ(server.Stop(), 0);
  EXPECT_THAT(server.Log(), HasSubstr("CANCELLED"));
}

TEST(Http, ATakenPortIsRefusedByItsFlag) {
  const TestServer first(WithHttp());
  EXPECT_THAT(
      [&] {
        TestServer({"--http-listen", HttpAddress(first)});
      },
      testing::ThrowsMessage<std::runtime_error>(HasSubstr("--http-listen")));
}

TEST(Metrics, CountCallsOfBothTransportsAndWhatEachModelSaw) {
  const TestServer server(WithHttp());
  const Client client(server);
  client.TrainLine("line", 2);
  ASSERT_THAT(AskMethod(server, "Train", R"({"name": "m", "spec": {"targets": ["y"]}, "rows": [
      {"x": 1, "c": "a", "y": 1.5}, {"x": null, "c": "b", "y": 2.5}, {"x": 3, "c": "a", "y": 4},
      {"x": 5, "c": "b", "y": 4.5}]})"),
              Answers(200));
  EXPECT_THAT(AskMethod(server, "Predict", R"({"model": "m", "rows": [{"x": null, "c": "new"},
      {"x": 1, "c": "new", "unused": null}, {"x": 1, "c": "odd"}, {"x": 1, "c": null}]})"),
              Answers(200));
  EXPECT_TRUE(client.PredictAtOne("line").status.ok());
  EXPECT_FALSE(client.PredictAtOne("absent").status.ok());
  AskMethod(server, "Invented", "{}");

  const std::map<std::string, double> expected = {
      {R"(linserve_calls_total{method="Predict"})", 3},
      {R"(linserve_calls_total{method="Train"})", 2},
      {R"(linserve_calls_total{method="DeleteModel"})", 0},
      {R"(linserve_call_errors_total{method="Predict",code="NOT_FOUND"})", 1},
      {R"(linserve_call_errors_total{method="GetModel",code="INTERNAL"})", 0},
      {"linserve_store_up", 1},
      {R"(linserve_call_duration_seconds_bucket{method="Predict",le="+Inf"})", 3},
      {R"(linserve_predictions_total{model="m"})", 4},
      {R"(linserve_predictions_total{model="line"})", 1},
      {R"(linserve_missing_values_total{model="m"})", 2},
      {R"(linserve_unseen_levels_total{model="m"})", 3}};
  for (const auto& [series, value] : expected) EXPECT_EQ(Metric(server, series), value) << series;
  EXPECT_GT(Metric(server, R"(linserve_call_duration_seconds_sum{method="Train"})"), 0);
  EXPECT_THAT(Ask(server, GetText("/metrics")).body,
              testing::Not(testing::AnyOf(HasSubstr("absent"), HasSubstr("Invented"))));
}

}  // namespace
}  // namespace linserve::e2e
