#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include <absl/synchronization/mutex.h>

#include "server/api/backend.h"
#include "server/api/gate.h"
#include "server/api/methods.h"
#include "server/http/http_server.h"
#include "server/inference/inference_methods.h"
#include "server/log/log.h"
#include "server/main/access.h"
#include "server/main/credentials.h"
#include "server/main/process.h"
#include "server/main/service.h"
#include "server/main/settings.h"
#include "server/main/storage.h"
#include "server/rpc/grpc_server.h"

namespace linserve::server {
namespace {

// Threads inherit the mask, so this must come before any is started.
sigset_t HoldSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Keeps the credentials fresh, and returns at a signal to stop.
void HandleSignals(const sigset_t& signals, Credentials& credentials) {
  for (const timespec pause = {.tv_sec = 1};;) {
    const int signal = sigtimedwait(&signals, nullptr, &pause);
    if (signal == SIGTERM || signal == SIGINT) return;
    Guarded([&] {
      signal == SIGHUP ? credentials.ReloadTokens() : credentials.Refresh();
      return absl::OkStatus();
    }).IgnoreError();
  }
}

absl::StatusOr<std::optional<ListenAddress>> HttpAddress(const Settings& settings) {
  if (settings.http_listen.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(ListenAddress address,
                   ListenAddress::Resolve(settings.http_listen, "--http-listen"));
  RETURN_IF_ERROR(CheckExposure(address, settings));
  return address;
}

// Both listeners share the grace period, and HTTP answers its probes to the end.
void Drain(GrpcServer& grpc, std::unique_ptr<HttpServer> http, std::chrono::seconds grace) {
  const auto deadline = std::chrono::steady_clock::now() + grace;
  Log(LogLevel::kInfo, "draining");
  grpc.Drain(grace);
  if (http) http->AwaitCalls(deadline);
}

absl::Status Serve(const Settings& settings) {
  const sigset_t signals = HoldSignals();
  PrepareProcess();
  const ServerLimits& limits = settings.limits;
  ASSIGN_OR_RETURN(const ListenAddress listen, ListenAddress::ResolveForGrpc(settings.listen));
  RETURN_IF_ERROR(settings.tls.Check());
  RETURN_IF_ERROR(CheckExposure(listen, settings));
  ASSIGN_OR_RETURN(const std::optional<ListenAddress> http_listen, HttpAddress(settings));
  RETURN_IF_ERROR(MakeDefaultTokens(settings));
  Credentials credentials(settings);
  RETURN_IF_ERROR(credentials.Load());

  Service service(settings, PurgeFreedMemory);
  RETURN_IF_ERROR(service.Open());
  Backend& backend = service.backend();
  std::vector<Method>& methods = service.methods();
  AddInferenceMethods(backend, methods);
  const Gate gate(credentials.tokens());

  ASSIGN_OR_RETURN(const auto server,
                   GrpcServer::Start({listen, settings.health_socket, credentials.tls()}, methods,
                                     gate, backend));
  std::unique_ptr<HttpServer> http;
  if (http_listen) {
    ASSIGN_OR_RETURN(http,
                     HttpServer::Start({*http_listen, credentials.tls(), !settings.tokens.empty()},
                                       methods, gate, backend));
  }
  LogFields fields = {{"address", server->address()},
                      {"store", StoreName(settings)},
                      {"threads", static_cast<int64_t>(settings.threads)},
                      {"max_memory", static_cast<int64_t>(limits.memory)},
                      {"max_training_memory", static_cast<int64_t>(limits.training_memory)},
                      {"release", LINSERVE_VERSION}};
  if (http) fields.emplace_back("http_address", http->address());
  Log(LogLevel::kInfo, "listening", fields);

  HandleSignals(signals, credentials);
  backend.draining = true;
  Drain(*server, std::move(http), std::chrono::seconds(settings.drain_seconds));
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

absl::Status Run(const Settings& settings) {
  SetLogLevel(settings.log_level);
  // A closed log pipe or a file past its size limit is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (!settings.backup.empty()) return BackUp(settings);
  if (settings.show_token) return ShowToken(settings);
  if (settings.copy_to_store) return CopyToStore(settings);
  if (!settings.check_health) return Serve(settings);
  if (settings.health_socket.empty())
    return InvalidArgument("--check-health needs --health-socket");
  return CheckHealth(settings.health_socket);
}

}  // namespace
}  // namespace linserve::server

int main(int argc, char** argv) {
  namespace server = linserve::server;
  // Debian's Abseil is built to look for deadlocks, under one global lock at each of gRPC's.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  int exit_code = 0;
  const absl::Status status = server::Guarded([&] {
    const std::variant<server::Settings, int> settings = server::ReadSettings(argc, argv);
    if (settings.index() == 0) return server::Run(std::get<server::Settings>(settings));
    exit_code = std::get<int>(settings);
    return absl::OkStatus();
  });
  if (status.ok()) return exit_code;
  server::Log(server::LogLevel::kError, std::string(status.message()));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}
