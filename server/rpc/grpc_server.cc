#include "server/rpc/grpc_server.h"

#include <algorithm>
#include <climits>
#include <future>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "server/log/log.h"
#include "server/rpc/grpc_service.h"

namespace linserve::server {
namespace {

constexpr int kKeepaliveMilliseconds = 60'000;
constexpr int kFastestClientPingMilliseconds = 5'000;
constexpr int kReflectionThreads = 32;
constexpr unsigned kCertificateRefreshSeconds = 1;
constexpr std::chrono::seconds kHealthTimeout(5);

// Releases before 1.57 are in the published range of CVE-2023-1428, CVE-2023-4785 or
// CVE-2023-33953.
void WarnOfOldGrpc() {
  const std::vector<std::string> parts = absl::StrSplit(grpc::Version(), '.');
  int minor = 0;
  if (parts[0] != "1" || !absl::SimpleAtoi(parts.at(1), &minor) || minor >= 57) return;
  Log(LogLevel::kWarning,
      "this gRPC release has known remote denial-of-service faults; beyond loopback, use the "
      "container image or build against a current gRPC",
      {{"grpc", grpc::Version()}});
}

// Current gRPC deprecates these calls in favour of ones that Debian 12's lacks.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::shared_ptr<grpc::ServerCredentials> Credentials(const TlsFiles& tls) {
  if (!tls.enabled()) return grpc::InsecureServerCredentials();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          tls.key, tls.certificate, tls.client_ca, kCertificateRefreshSeconds));
  options.watch_identity_key_cert_pairs();
  if (!tls.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}
#pragma GCC diagnostic pop

void Configure(grpc::ServerBuilder& builder, const ServerLimits& limits) {
  // By default a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find callers that vanished without closing their connection.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kFastestClientPingMilliseconds);
  // See compression.h.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // Up to twice the limit, the refusal is the server's own, which names the flag.
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(std::min<size_t>(2 * limits.message_bytes, INT_MAX)));
  // Reflection takes a thread for each stream.
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kReflectionThreads));
}

class RunningGrpcServer : public GrpcServer {
 public:
  RunningGrpcServer(const Options& options, const std::vector<Method>& methods, const Gate& gate,
                    const ServerLimits& limits)
      : options_(options), service_(methods, gate, limits, options.threads) {}

  absl::Status Listen(const ServerLimits& limits) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    const std::string address = options_.listen.WithPort(options_.listen.port);
    grpc::ServerBuilder builder;
    Configure(builder, limits);
    builder.AddListeningPort(address, Credentials(options_.tls), &port_);
    service_.RegisterWith(builder);
    server_ = builder.BuildAndStart();
    if (!server_) return absl::UnavailableError(fmt::format("cannot listen on {}", address));
    server_->GetHealthCheckService()->SetServingStatus(kServiceName, true);
    if (!options_.listen.loopback) WarnOfOldGrpc();
    return options_.health_socket.empty() ? absl::OkStatus() : ListenForHealth();
  }

  std::string address() const override { return options_.listen.WithPort(port_); }

  void Drain(std::chrono::seconds grace) override {
    if (health_server_) health_server_->Shutdown(std::chrono::system_clock::now());
    server_->GetHealthCheckService()->Shutdown();
    server_->Shutdown(std::chrono::system_clock::now() + grace);
  }

 private:
  // A server of its own, so that the socket leads to no model and needs no certificate.
  absl::Status ListenForHealth() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + options_.health_socket, grpc::InsecureServerCredentials());
    health_server_ = builder.BuildAndStart();
    if (health_server_) return absl::OkStatus();
    return absl::UnavailableError(
        fmt::format("cannot listen on {}; check --health-socket", options_.health_socket));
  }

  Options options_;
  GrpcService service_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::Server> health_server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Options& options,
                                                              const std::vector<Method>& methods,
                                                              const Gate& gate,
                                                              const ServerLimits& limits) {
  auto server = std::make_unique<RunningGrpcServer>(options, methods, gate, limits);
  RETURN_IF_ERROR(server->Listen(limits));
  return server;
}

absl::Status CheckHealth(const std::string& health_socket) {
  grpc::GenericStub stub(
      grpc::CreateChannel("unix:" + health_socket, grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kHealthTimeout);
  const grpc::Slice empty;
  const grpc::ByteBuffer request(&empty, 1);
  grpc::ByteBuffer reply;
  std::promise<grpc::Status> done;
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &reply,
                 [&](const grpc::Status& status) { done.set_value(status); });
  // The socket closes as soon as the server stops serving, so any answer is a good one.
  const grpc::Status status = done.get_future().get();
  if (status.ok()) return absl::OkStatus();
  return absl::UnavailableError(
      fmt::format("no server answers on {}: {}", health_socket, status.error_message()));
}

}  // namespace linserve::server
