#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"

namespace linserve::e2e {
namespace {

constexpr const char* kTokenFile =
    "\xEF\xBB\xBF# As an editor on Windows saves it.\r\n"
    "predict secret-for-role-0\r\n"
    "\r\n"
    "monitor secret-for-role-1\r\n"
    "  train\tsecret-for-role-2  # the nightly job\r\n"
    "admin secret-for-role-3";

class Access : public testing::Test {
 protected:
  // Makes NAME.pem and NAME.key, signed by `issuer` or, as an authority, by itself.
  void MakeCertificate(const std::string& name, const std::string& issuer = "") {
    std::string command = fmt::format(
        "cd '{0}' && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
        "-subj /CN={1} -keyout {1}.key -out {1}.pem",
        folder_.path(), name);
    if (!issuer.empty()) {
      command += fmt::format(
          " -CA {0}.pem -CAkey {0}.key -addext subjectAltName=IP:127.0.0.1 "
          "-addext basicConstraints=CA:FALSE",
          issuer);
    }
    const harness::RunResult result = harness::RunProgram({"sh", "-c", command});
    ASSERT_EQ(result.exit_code, 0) << result.err;
  }

  std::string File(const char* name) const { return folder_.Path(name); }

  // What the server says as it refuses to start. Its data folder cannot be made, so a server that
  // accepts the flags stops there, before it listens.
  std::string Refusal(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {harness::ProgramPath("linserve-server"), "--data-dir", tokens_});
    return harness::RunProgram(flags, {.environment = {{"LINSERVE_LISTEN", "127.0.0.1:0"}}}).err;
  }

  harness::TempDir folder_;
  std::string tokens_ = folder_.Write("tokens", kTokenFile);
};

StatusCode CodeWithHeader(const Client& client, const std::string& method,
                          const std::string& header) {
  grpc::ClientContext context;
  if (!header.empty()) context.AddMetadata("authorization", header);
  const std::string path = method.starts_with('/') ? method : MethodPath(method);
  return client.CallRaw(path, {""}, &context).status.error_code();
}

std::string BearerLine(int role) {
  return fmt::format("Authorization: Bearer secret-for-role-{}\r\n", role);
}

// The status that curl gets over TLS, or 0.
int StatusOverTls(const TestServer& server, const std::string& path,
                  std::vector<std::string> flags) {
  flags.insert(flags.begin(),
               {"curl", "--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out",
                "%{http_code}", "https://" + HttpAddress(server) + path});
  return std::stoi(harness::RunProgram(flags).out);
}

TEST_F(Access, EveryCallOfTheServiceNeedsItsRole) {
  const std::vector<std::vector<std::string>> methods = {
      {"Predict", "PredictStream", "Evaluate", "EvaluateStream", "GetModel", "ListModels",
       "ListCoefficients", "GetInference", "GetRatingTable", "GetPath", "ListEffects", "GetDossier",
       "ListAliases", "ListAliasMoves", "MeasureDrift", "MeasureDriftStream", "Compare",
       "CompareStream"},
      {"GetDrift", "GetLog"},
      {"Train", "TrainStream", "ExportModel", "TrainDistributed", "ComputePass", "SetLog",
       "ListLoggedRows", "Label", "LabelStream", "Edit", "EditStream", "Combine"},
      {"ImportModel", "SetAlias", "RollbackAlias", "DeleteAlias", "DeleteModel", "Promote",
       "PromoteStream", "PruneModel", "ProtectAlias"}};
  std::map<std::string, int> roles;
  for (int role = 0; role < 4; ++role) {
    for (const std::string& method : methods[role]) roles[method] = role;
  }
  const TestServer server(WithHttp({"--tokens", tokens_, "--no-auth", "--log-level", "debug"}));
  const Client client(server);
  const auto* service = google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
      v1::ModelService::service_full_name());
  ASSERT_NE(service, nullptr);
  for (int i = 0; i < service->method_count(); ++i) {
    const std::string method(service->method(i)->name());
    SCOPED_TRACE(method);
    ASSERT_TRUE(roles.contains(method)) << "a new call needs a role";
    for (const char* header :
         {"", "Bearer ", "Bearer secret-for-role-", "Bearer secret-for-role-22",
          "secret-for-role-2", "Basic secret-for-role-2"}) {
      EXPECT_EQ(CodeWithHeader(client, method, header), StatusCode::UNAUTHENTICATED) << header;
    }
    for (int role = 0; role < 4; ++role) {
      const auto code =
          CodeWithHeader(client, method, fmt::format("bearer secret-for-role-{}", role));
      if (role < roles.at(method)) {
        EXPECT_EQ(code, StatusCode::PERMISSION_DENIED);
      } else {
        EXPECT_THAT(code, testing::AnyOf(StatusCode::OK, StatusCode::INVALID_ARGUMENT));
      }
    }
    if (service->method(i)->client_streaming() || service->method(i)->server_streaming()) {
      EXPECT_EQ(AskMethod(server, method, "{}").status, 501);
      continue;
    }
    EXPECT_EQ(AskMethod(server, method, "{}").status, 401);
    for (int role = 0; role < 4; ++role) {
      const int status = AskMethod(server, method, "{}", BearerLine(role)).status;
      EXPECT_THAT(status, role < roles.at(method) ? testing::AnyOfArray({403})
                                                  : testing::AnyOfArray({200, 400}));
    }
  }
  EXPECT_TRUE(client.CallRaw("/grpc.health.v1.Health/Check", {""}).status.ok());
  EXPECT_THAT(server.Log(), testing::Not(HasSubstr("secret")));
}

TEST_F(Access, EveryCallOfTheInferenceProtocolButHealthNeedsAToken) {
  const std::map<std::string, std::string> paths = {
      {"ServerLive", "/v2/health/live"}, {"ServerReady", "/v2/health/ready"},
      {"ServerMetadata", "/v2"},         {"ModelReady", "/v2/models/m/ready"},
      {"ModelMetadata", "/v2/models/m"}, {"ModelInfer", "/v2/models/m/versions/1/infer"}};
  const TestServer server(WithHttp({"--tokens", tokens_}));
  const Client client(server);
  const auto* service = google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
      "inference.GRPCInferenceService");
  ASSERT_NE(service, nullptr);
  for (int i = 0; i < service->method_count(); ++i) {
    const std::string method(service->method(i)->name());
    SCOPED_TRACE(method);
    ASSERT_TRUE(paths.contains(method)) << "a new call needs a route";
    const bool open = method == "ServerLive" || method == "ServerReady";
    const std::string path = "/inference.GRPCInferenceService/" + method;
    EXPECT_EQ(CodeWithHeader(client, path, ""),
              open ? StatusCode::OK : StatusCode::UNAUTHENTICATED);
    EXPECT_THAT(CodeWithHeader(client, path, "Bearer secret-for-role-0"),
                testing::AnyOf(StatusCode::OK, StatusCode::INVALID_ARGUMENT));
    const auto over_http = [&](const std::string& header) {
      return Ask(server, method == "ModelInfer"
                             ? PostText(paths.at(method), R"({"inputs": []})", header)
                             : GetText(paths.at(method), header))
          .status;
    };
    EXPECT_EQ(over_http(""), open ? 200 : 401);
    EXPECT_THAT(over_http(BearerLine(0)), testing::AnyOf(200, 404));
  }
}

TEST_F(Access, HealthRoutesAreOpenAndMetricsAreNot) {
  const TestServer server(WithHttp({"--tokens", tokens_}));
  EXPECT_EQ(Ask(server, GetText("/healthz")).status, 200);
  EXPECT_EQ(Ask(server, GetText("/readyz")).status, 200);
  EXPECT_EQ(Ask(server, GetText("/metrics")).status, 401);
  EXPECT_EQ(Ask(server, GetText("/metrics", BearerLine(0))).status, 403);
  EXPECT_EQ(Ask(server, GetText("/metrics", "Host: linserve\r\n" + BearerLine(1))).status, 200);
}

TEST_F(Access, TheClientSendsItsTokenOnStreamsToo) {
  const TestServer server({"--tokens", tokens_});
  const std::vector<std::string> train = {"train", "m", "-", "--target", "y"};
  const auto with = [](const char* token) {
    return harness::RunOptions{"x,y\n1,2.5\n2,4.5\n4,7\n", {{"LINSERVE_TOKEN", token}}};
  };
  EXPECT_THAT(server.Cli(train, with("")).err, HasSubstr("LINSERVE_TOKEN"));
  EXPECT_THAT(server.Cli(train, with("secret-for-role-0")).err, HasSubstr("needs the role train"));
  EXPECT_THAT(server.Cli(train, with("train s\x01")).err, HasSubstr("one word"));
  EXPECT_EQ(server.Cli(train, with("secret-for-role-2")).exit_code, 0);
  EXPECT_EQ(server.Cli({"predict", "m", "-"}, with("secret-for-role-0")).exit_code, 0);
}

TEST_F(Access, TheTokensAreReadAgainUnlessTheFileIsBad) {
  TestServer server({"--tokens", tokens_});
  const Client client(server);
  folder_.Write("tokens", "admin a-replacement-secret\n");
  server.process().Signal(SIGHUP);
  ASSERT_TRUE(Logs(server, "tokens loaded", 2));
  EXPECT_EQ(CodeWithHeader(client, "ListModels", "Bearer secret-for-role-2"),
            StatusCode::UNAUTHENTICATED);
  int refusals = 0;
  for (const char* bad : {"nonsense\n", ""}) {
    folder_.Write("tokens", bad);
    server.process().Signal(SIGHUP);
    ASSERT_TRUE(Logs(server, "the old tokens stay", ++refusals));
    EXPECT_EQ(CodeWithHeader(client, "ListModels", "Bearer a-replacement-secret"), StatusCode::OK);
  }
  folder_.Write("tokens", "admin one-that-needs-no-signal\n");
  EXPECT_TRUE(Eventually([&] {
    return CodeWithHeader(client, "ListModels", "Bearer one-that-needs-no-signal") ==
           StatusCode::OK;
  }));
}

TEST_F(Access, ABadTokenFileIsRefusedWithoutQuotingIt) {
  for (const char* text : {"\nsecret-for-role-0 admin", "\nadmin secret", "\nsecret-for-role-0",
                           "admin secret-for-role-0\npredict secret-for-role-0"}) {
    EXPECT_THAT(Refusal({"--tokens", folder_.Write("bad", text)}),
                testing::AllOf(HasSubstr("line 2"), testing::Not(HasSubstr("secret"))));
  }
  EXPECT_THAT(Refusal({"--tokens", File("absent")}), HasSubstr("No such file"));
  EXPECT_THAT(Refusal({"--tokens", ""}), HasSubstr("--tokens"));
}

TEST_F(Access, ListeningBeyondLoopbackNeedsAuthenticationOrSayingSo) {
  MakeCertificate("ca");
  const auto accepted = HasSubstr("cannot use the data folder");
  const auto exposed = [&](std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--listen", "0.0.0.0:0"});
    return Refusal(flags);
  };
  std::vector<std::string> tls = {"--tls-cert", File("ca.pem"), "--tls-key", File("ca.key")};
  EXPECT_THAT(exposed({}), HasSubstr("--no-auth"));
  EXPECT_THAT(exposed({"--config", folder_.Write("c", R"({"no-auth": false})")}),
              HasSubstr("--no-auth"));
  EXPECT_THAT(exposed(tls), HasSubstr("--no-auth"));
  EXPECT_THAT(exposed({"--no-auth"}), accepted);
  EXPECT_THAT(Refusal({"--http-listen", "0.0.0.0:0"}), HasSubstr("--no-auth"));
  EXPECT_THAT(Refusal({"--http-listen", "0.0.0.0:0", "--no-auth"}), accepted);
  EXPECT_THAT(exposed({"--tokens", tokens_}), testing::AllOf(accepted, HasSubstr("clear text")));
  tls.insert(tls.end(), {"--tls-client-ca", File("ca.pem")});
  EXPECT_THAT(exposed(tls), accepted);
}

TEST_F(Access, DefaultTokensAreMadeOnceAndYieldToAnyOtherAccessControl) {
  const std::string path = File("made");
  TestServer server({"--default-tokens", path});
  const std::vector<std::string> show = {harness::ProgramPath("linserve-server"),
                                         "--default-tokens", path, "--show-token"};
  std::string token = harness::RunProgram(show).out;
  ASSERT_EQ(token.size(), 65);
  token.pop_back();
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
  EXPECT_THAT(server.Log(), testing::Not(HasSubstr(token.substr(0, 16))));
  server.Stop();
  server.Start();
  EXPECT_THAT(server.Cli({"list"}).err, HasSubstr("needs a token"));
  EXPECT_THAT(server.Cli({"delete", "m@1", "--token", token}).err, HasSubstr("no model"));

  const TestServer given({"--default-tokens", path, "--tokens", tokens_});
  EXPECT_THAT(given.Cli({"list", "--token", token}).err, HasSubstr("does not know the token"));
  EXPECT_EQ(TestServer({"--default-tokens", File("unused"), "--no-auth"}).Cli({"list"}).exit_code,
            0);
  EXPECT_FALSE(harness::FileExists(File("unused")));
}

TEST_F(Access, BadTlsFilesAreRefusedByName) {
  MakeCertificate("a");
  MakeCertificate("b");
  EXPECT_THAT(Refusal({"--tls-client-ca", File("a.pem")}), HasSubstr("needs both"));
  EXPECT_THAT(Refusal({"--tls-cert", tokens_, "--tls-key", File("a.key")}),
              HasSubstr("--tls-cert"));
  EXPECT_THAT(Refusal({"--tls-cert", File("a.pem"), "--tls-key", File("b.key")}),
              HasSubstr("the certificate's own key"));
  EXPECT_THAT(Refusal({"--tls-cert", File("a.pem"), "--tls-key", File("a.key"), "--tls-client-ca",
                       tokens_}),
              HasSubstr("--tls-client-ca"));
}

TEST_F(Access, ANewCertificateIsServedWithoutARestart) {
  MakeCertificate("old");
  MakeCertificate("new");
  MakeCertificate("server", "old");
  const TestServer server(
      WithHttp({"--tls-cert", File("server.pem"), "--tls-key", File("server.key")}));
  const auto https_trusted_by = [&](const char* authority) {
    return StatusOverTls(server, "/v2", {"--cacert", File(authority)}) == 200;
  };
  const auto trusted_by = [&](const char* authority) {
    return server.Cli({"list", "--ca-cert", File(authority)}).exit_code == 0;
  };
  EXPECT_THAT(server.Cli({"list"}).err, HasSubstr("--ca-cert"));
  EXPECT_EQ(server.Cli({"list", "--tls"}).exit_code, 1);
  EXPECT_TRUE(trusted_by("old.pem"));
  EXPECT_FALSE(trusted_by("new.pem"));
  EXPECT_TRUE(https_trusted_by("old.pem"));
  EXPECT_EQ(Ask(server, GetText("/healthz")).status, 0);
  // As while a renewal writes the file. The listeners look at theirs every second.
  const std::string whole = harness::ReadFile(File("server.pem"));
  for (const std::string& part : {std::string(), whole.substr(0, whole.size() / 2)}) {
    folder_.Write("server.pem", part);
    EXPECT_TRUE(Logs(server, "the old certificate stays"));
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
    EXPECT_TRUE(trusted_by("old.pem"));
    EXPECT_TRUE(https_trusted_by("old.pem"));
  }
  MakeCertificate("server", "new");
  EXPECT_TRUE(Eventually([&] { return https_trusted_by("new.pem"); }));
  EXPECT_TRUE(Eventually([&] { return trusted_by("new.pem"); }));
  EXPECT_FALSE(trusted_by("old.pem"));
}

TEST_F(Access, MutualTlsAdmitsOnlySignedCallersAndTheHealthCheckStillWorks) {
  MakeCertificate("ca");
  MakeCertificate("stranger");
  MakeCertificate("server", "ca");
  MakeCertificate("client", "ca");
  const TestServer server(
      WithHttp({"--tls-cert", File("server.pem"), "--tls-key", File("server.key"),
                "--tls-client-ca", File("ca.pem"), "--health-socket", File("health")}));
  const auto post_as = [&](const char* certificate, const char* key) {
    return StatusOverTls(server, MethodPath("ListModels"),
                         {"--cacert", File("ca.pem"), "--json", "{}", "--cert", File(certificate),
                          "--key", File(key)});
  };
  EXPECT_EQ(post_as("client.pem", "client.key"), 200);
  EXPECT_EQ(post_as("stranger.pem", "stranger.key"), 0);
  const std::vector<std::string> anonymous = {"--cacert", File("ca.pem")};
  EXPECT_EQ(
      StatusOverTls(server, MethodPath("ListModels"), {"--cacert", File("ca.pem"), "--json", "{}"}),
      401);
  EXPECT_EQ(StatusOverTls(server, "/v2", anonymous), 401);
  EXPECT_EQ(StatusOverTls(server, "/metrics", anonymous), 401);
  EXPECT_EQ(StatusOverTls(server, "/readyz", anonymous), 200);
  const auto list_as = [&](const char* certificate, const char* key) {
    return server
        .Cli({"list", "--ca-cert", File("ca.pem"), "--client-cert", File(certificate),
              "--client-key", File(key)})
        .exit_code;
  };
  EXPECT_EQ(list_as("client.pem", "client.key"), 0);
  EXPECT_EQ(list_as("stranger.pem", "stranger.key"), 1);
  EXPECT_EQ(list_as("client.pem", "stranger.key"), 1);
  EXPECT_EQ(server.Cli({"list", "--ca-cert", File("ca.pem")}).exit_code, 1);
  EXPECT_EQ(harness::RunProgram({harness::ProgramPath("linserve-server"), "--check-health",
                                 "--health-socket", File("health")})
                .exit_code,
            0);
  EXPECT_EQ(harness::RunCli({"--server", "unix:" + File("health"), "list"}).exit_code, 1);
}

}  // namespace
}  // namespace linserve::e2e
