#include "server/rpc/grpc_server.h"

#include <algorithm>
#include <climits>
#include <set>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "server/log/log.h"
#include "server/net/acceptor.h"
#include "server/rpc/grpc_service.h"
#include "server/rpc/health_service.h"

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
  // Reflection takes a thread for each stream. The size of a message is known only once it has
  // come, so gRPC itself must bound those on their way. Past this it slows and then ends calls.
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .SetMaxThreads(kReflectionThreads)
                               .Resize(std::max(limits.memory / 4, 3 * limits.message_bytes)));
}

std::set<std::string> ServicesOf(const std::vector<Method>& methods) {
  std::set<std::string> names;
  for (const Method& method : methods) names.insert(method.service);
  return names;
}

class RunningGrpcServer : public GrpcServer {
 public:
  RunningGrpcServer(const Options& options, const std::vector<Method>& methods, const Gate& gate,
                    Backend& backend)
      : options_(options),
        backend_(backend),
        service_(methods, gate, backend),
        health_(backend, ServicesOf(methods)),
        socket_health_(backend, ServicesOf(methods)) {}

  absl::Status Listen() {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Configure(builder, backend_.limits);
    const bool tcp = options_.listen.socket_path.empty();
    if (tcp) {
      connections_ = builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          Credentials(options_.tls));
    } else {
      builder.AddListeningPort(address(), Credentials(options_.tls));
    }
    service_.RegisterWith(builder);
    builder.RegisterService(&health_);
    server_ = builder.BuildAndStart();
    if (!server_) return absl::UnavailableError(fmt::format("cannot listen on {}", address()));
    if (tcp) RETURN_IF_ERROR(AcceptConnections());
    return options_.health_socket.empty() ? absl::OkStatus() : ListenForHealth();
  }

  std::string address() const override { return options_.listen.WithPort(port_); }

  void Drain(std::chrono::seconds grace) override {
    acceptor_.reset();
    if (health_server_) health_server_->Shutdown(std::chrono::system_clock::now());
    health_.EndWatches();
    server_->Shutdown(std::chrono::system_clock::now() + grace);
  }

 private:
  absl::Status AcceptConnections() {
    ASSIGN_OR_RETURN(acceptor_,
                     Acceptor::Start({.address = options_.listen,
                                      .descriptors_left = kDescriptorsLeftByGrpc,
                                      .take = std::bind_front(&RunningGrpcServer::Take, this),
                                      .turned_away = [this] { ++backend_.dropped_connections; }}));
    port_ = acceptor_->port();
    if (!options_.listen.loopback) WarnOfOldGrpc();
    return absl::OkStatus();
  }

  void Take(const Acceptor::Accepted& accepted) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.listener_fd = accepted.listener;
    connection.fd = accepted.socket;
    connections_->HandleNewConnection(&connection);
  }

  // A server of its own, so that the socket leads to no model and needs no certificate.
  absl::Status ListenForHealth() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + options_.health_socket, grpc::InsecureServerCredentials());
    builder.RegisterService(&socket_health_);
    health_server_ = builder.BuildAndStart();
    if (health_server_) return absl::OkStatus();
    return absl::UnavailableError(
        fmt::format("cannot listen on {}; check --health-socket", options_.health_socket));
  }

  Options options_;
  Backend& backend_;
  GrpcService service_;
  HealthService health_;
  HealthService socket_health_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::Server> health_server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> connections_;
  std::unique_ptr<Acceptor> acceptor_;  // last, so that it ends first
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Options& options,
                                                              const std::vector<Method>& methods,
                                                              const Gate& gate, Backend& backend) {
  auto server = std::make_unique<RunningGrpcServer>(options, methods, gate, backend);
  RETURN_IF_ERROR(server->Listen());
  return server;
}

absl::Status CheckHealth(const std::string& health_socket) {
  const auto stub = grpc::health::v1::Health::NewStub(
      grpc::CreateChannel("unix:" + health_socket, grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kHealthTimeout);
  HealthService::Response reply;
  const grpc::Status status = stub->Check(&context, {}, &reply);
  if (reply.status() == HealthService::Response::SERVING) return absl::OkStatus();
  if (status.ok()) return absl::UnavailableError("the server is not ready");
  return absl::UnavailableError(
      fmt::format("no server answers on {}: {}", health_socket, status.error_message()));
}

}  // namespace linserve::server
