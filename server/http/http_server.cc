#include "server/http/http_server.h"

#include <optional>
#include <utility>

#include "server/http/call_runner.h"
#include "server/http/connect.h"
#include "server/http/console.h"
#include "server/http/csv_routes.h"
#include "server/http/http_call.h"
#include "server/http/inference_routes.h"
#include "server/http/listener.h"
#include "server/http/metrics_page.h"
#include "server/http/origin.h"
#include "server/http/tls_context.h"
#include "server/resources/busy.h"

namespace linserve::server {
namespace {

// With --max-streams at its default, the connections take half of the usual 1024 descriptors.
constexpr size_t kSpareConnections = 256;

// An error in the form of the protocol that the path belongs to.
HttpReply ErrorReply(const HttpRequest& request, const Outcome& outcome) {
  HttpReply reply{.status = HttpStatusOf(outcome.code),
                  .body = IsInferencePath(request.path) ? InferenceError(outcome.message)
                          : IsCsvPath(request.path)     ? CsvError(outcome)
                                                        : ConnectError(outcome)};
  if (outcome.code == absl::StatusCode::kUnauthenticated) {
    reply.headers["WWW-Authenticate"] = "Bearer";
  }
  if (outcome.busy) reply.headers["Retry-After"] = "1";
  return reply;
}

// For a request that is no call at all.
HttpReply Misdirected(const HttpRequest& request, int status, std::string message) {
  HttpReply reply = ErrorReply(request, {absl::StatusCode::kUnimplemented, std::move(message)});
  reply.status = status;
  return reply;
}

HttpReply WrongVerb(const HttpRequest& request, const char* verb) {
  HttpReply reply = Misdirected(request, 405, fmt::format("this path takes {}", verb));
  reply.headers["Allow"] = verb;
  return reply;
}

class RunningHttpServer : public HttpServer {
 public:
  RunningHttpServer(const Options& options, const std::vector<Method>& methods, const Gate& gate,
                    Backend& backend)
      : options_(options),
        methods_(methods),
        gate_(gate),
        backend_(backend),
        tls_(options.tls),
        listener_(backend.limits.streams, kSpareConnections, backend.dropped_connections,
                  [this](Connection& connection) { Serve(connection); }) {}

  absl::Status Listen() {
    if (options_.tls.enabled() && !tls_.Current()) {
      return InvalidArgument("--tls-cert and --tls-key cannot be used for --http-listen");
    }
    ASSIGN_OR_RETURN(port_, listener_.Listen(options_.listen));
    return absl::OkStatus();
  }

  std::string address() const override { return options_.listen.WithPort(port_); }
  void AwaitCalls(Deadline deadline) override { listener_.AwaitNoCalls(deadline); }

 private:
  void Serve(Connection& connection) {
    if (options_.tls.enabled() && !connection.StartTls(tls_.Current().get(), After(kHeadTimeout))) {
      return;
    }
    Conversation{.answer = [&](const HttpRequest& request) { return Answer(connection, request); },
                 .replied = [&] { listener_.EndCall(connection); },
                 .patience = std::chrono::seconds(backend_.limits.stream_idle_seconds)}
        .Run(connection);
  }

  HttpReply Answer(const Connection& connection, const HttpRequest& request) {
    if (std::optional<HttpReply> health = Health(request.path)) {
      return request.verb == "GET" ? *std::move(health) : WrongVerb(request, "GET");
    }
    HttpCall call(backend_.capacity, connection, request);
    if (request.path == "/metrics") {
      if (request.verb != "GET") return WrongVerb(request, "GET");
      return ThroughGate(scrape_, connection, request, call,
                         [&] { return MetricsPage(methods_, gate_, backend_, *call.caller); });
    }

    if (std::optional<HttpReply> file = ConsoleFile(request.path)) {
      if (request.verb != "GET") return WrongVerb(request, "GET");
      return ThroughGate(console_, connection, request, call, [&] { return *std::move(file); });
    }

    const bool inference = IsInferencePath(request.path);
    const std::optional<Route> route =
        inference ? FindInferenceRoute(methods_, request)
        : IsCsvPath(request.path)
            ? FindCsvRoute(methods_, request, backend_.capacity.memory, progress_)
            : FindConnectRoute(methods_, request);
    if (!route) return Misdirected(request, 404, "there is nothing at this path");
    if (request.verb != route->verb) return WrongVerb(request, route->verb);
    if (route->method->stream && !route->run) {
      return Misdirected(request, 501, route->method->name + " is a stream, which needs gRPC");
    }
    if (!inference && !route->run && !HasConnectType(request)) {
      return Misdirected(request, 415, "send the header 'Content-Type: application/json'");
    }
    if (backend_.draining) {
      return ErrorReply(request, {absl::StatusCode::kUnavailable, "the server is shutting down"});
    }
    return ThroughGate(*route->method, connection, request, call,
                       [&] { return RunCall(*route, connection, request, call); });
  }

  // Empty unless the path is a health route's.
  std::optional<HttpReply> Health(const std::string& path) const {
    if (path == "/healthz") return HttpReply{200, "text/plain", "ok\n"};
    if (path == "/v2/health/live") return HttpReply{.body = R"({"live":true})"};
    if (path != "/readyz" && path != "/v2/health/ready") return std::nullopt;
    const absl::Status ready = backend_.CheckReady();
    const int status = ready.ok() ? 200 : 503;
    const std::string words = ready.ok() ? "ok" : std::string(ready.message());
    if (path == "/readyz") return HttpReply{status, "text/plain", words + '\n'};
    return HttpReply{.status = status,
                     .body = ready.ok() ? R"({"ready":true})" : InferenceError(words)};
  }

  absl::Status CheckCaller(const Method& method, const Connection& connection,
                           const HttpRequest& request) const {
    // A link on any site may lead to the console, whose files hold no data.
    if (&method != &console_ || request.Header("sec-fetch-mode") != "navigate") {
      RETURN_IF_ERROR(CheckOrigin(request, method.role));
    }
    // Only here does reaching the port give a caller its rights. Beyond loopback, programs may
    // know the server by any name.
    if (!options_.has_tokens && !options_.tls.enabled() &&
        (options_.listen.loopback || IsFromBrowser(request))) {
      return CheckHost(request, options_.listen.host);
    }
    if (options_.tls.client_ca.empty() || connection.certified()) return absl::OkStatus();
    return absl::UnauthenticatedError("this server needs a client certificate");
  }

  HttpReply ThroughGate(const Method& method, const Connection& connection,
                        const HttpRequest& request, HttpCall& call,
                        absl::FunctionRef<absl::StatusOr<HttpReply>()> work) const {
    HttpReply reply;
    bool admitted = false;
    absl::Status status = Guarded([&]() -> absl::Status {
      RETURN_IF_ERROR(CheckCaller(method, connection, request));
      RETURN_IF_ERROR(gate_.Enter(method, call));
      admitted = !method.open;
      ASSIGN_OR_RETURN(reply, work());
      return absl::OkStatus();
    });
    if (absl::IsCancelled(status) && call.expired()) {
      status = absl::DeadlineExceededError("the call took longer than its Connect-Timeout-Ms");
    }
    const Outcome outcome = gate_.Leave(method, call, status);
    if (!status.ok()) reply = ErrorReply(request, outcome);
    if (!outcome.request_id.empty()) reply.headers["X-Request-Id"] = outcome.request_id;
    // The console offers only what the token may do.
    if (admitted && IsFromBrowser(request))
      reply.headers["Linserve-Role"] = RoleName(call.caller->role);
    return reply;
  }

  absl::StatusOr<HttpReply> RunCall(const Route& route, const Connection& connection,
                                    const HttpRequest& request, HttpCall& call) {
    RETURN_IF_ERROR(call.ReadTimeout());
    call.is_traffic = request.Header("origin").empty();  // no other page gets this far
    if (!listener_.BeginCall(connection)) {
      return Busy(fmt::format("{} HTTP calls are under way, which is all that --max-streams allows",
                              backend_.limits.streams));
    }
    if (route.run) return route.run(call);
    return RunHttpCall(route, request, call, backend_.limits.message_bytes);
  }

  const Options options_;
  const std::vector<Method>& methods_;
  const Gate& gate_;
  Backend& backend_;
  const Method scrape_{.name = "Metrics", .role = Role::kMonitor};
  const Method console_{.name = "Console", .role = Role::kPredict, .open = true};
  ProgressBoard progress_;
  TlsContext tls_;
  int port_ = 0;
  Listener listener_;  // last, so that its threads end first
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Options& options,
                                                              const std::vector<Method>& methods,
                                                              const Gate& gate, Backend& backend) {
  auto server = std::make_unique<RunningHttpServer>(options, methods, gate, backend);
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace linserve::server
