#include "client/cli/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

#include "client/cli/output/console.h"
#include "files/flags/advice.h"
#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

struct OpenCalls {
  std::mutex mutex;
  std::set<grpc::ClientContext*> contexts;
};

// Never destroyed, because a signal may come while the program exits.
OpenCalls& TheOpenCalls() {
  static auto* calls = new OpenCalls;
  return *calls;
}

void CancelAtSignal(sigset_t signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  // The lock is kept, so the command cannot go on to report the cancelled call as an error.
  TheOpenCalls().mutex.lock();
  for (grpc::ClientContext* context : TheOpenCalls().contexts) context->TryCancel();
  ReportError("cancelled");
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // for gRPC to tell the server
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
}

Flag::Value StorePem(std::string& target) {
  return [&target](const std::string& path) {
    std::ostringstream content;
    content << std::ifstream(path).rdbuf();
    target = content.str();
    if (target.find("-----BEGIN ") == std::string::npos) {
      Fail("{} cannot be read as a PEM file", Quoted(path));
    }
  };
}

Flag::Value StoreToken(std::string& target) {
  return [&target](const std::string& token) {
    target = Trim(token);
    // gRPC aborts on a header with other bytes.
    if (!std::ranges::all_of(target, [](char c) { return c > ' ' && c <= '~'; })) {
      Fail("a token is one word of ASCII characters, without its role");
    }
  };
}

std::shared_ptr<grpc::ChannelCredentials> Credentials(const ConnectionOptions& options) {
  if (options.client_certificate.empty() != options.client_key.empty()) {
    Fail("--client-cert and --client-key go together");
  }
  if (!options.tls && options.ca_certificates.empty() && options.client_key.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  return grpc::SslCredentials({.pem_root_certs = options.ca_certificates,
                               .pem_private_key = options.client_key,
                               .pem_cert_chain = options.client_certificate});
}

bool IsOnLoopback(const std::string& server) {
  const std::string host = server.substr(0, server.rfind(':'));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::shared_ptr<grpc::Channel> OpenChannel(const ConnectionOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Retries would keep a copy of each upload.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A fit may be silent for hours, so only pings tell a server that works from one that is frozen.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (IsOnLoopback(options.server)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(options.server, Credentials(options), arguments);
}

}  // namespace

std::vector<Flag> ConnectionFlags(ConnectionOptions& options) {
  return {{"--server", "HOST:PORT", "The server (LINSERVE_SERVER, or 127.0.0.1:50051)",
           Store(options.server), "LINSERVE_SERVER"},
          {"--token", "TOKEN", "The bearer token (LINSERVE_TOKEN, which other users cannot see)",
           StoreToken(options.token), "LINSERVE_TOKEN"},
          {"--tls", "", "Use TLS, trusting the system's authorities (LINSERVE_TLS)",
           Store(options.tls), "LINSERVE_TLS"},
          {"--ca-cert", "FILE", "Use TLS, trusting these authorities (LINSERVE_CA_CERT)",
           StorePem(options.ca_certificates), "LINSERVE_CA_CERT"},
          {"--client-cert", "FILE", "For mutual TLS: this certificate (LINSERVE_CLIENT_CERT)",
           StorePem(options.client_certificate), "LINSERVE_CLIENT_CERT"},
          {"--client-key", "FILE", "Its private key (LINSERVE_CLIENT_KEY)",
           StorePem(options.client_key), "LINSERVE_CLIENT_KEY"}};
}

void RunConnected(const ConnectionOptions& options, const std::function<void(Connection&)>& work) {
  Connection connection(options);
  work(connection);
}

Connection::Connection(ConnectionOptions options)
    : options_(std::move(options)),
      channel_(OpenChannel(options_)),
      models_(v1::ModelService::NewStub(channel_)) {}

void Connection::Check(const grpc::Status& status, const std::string& model,
                       const RowLocator& locate) {
  if (status.ok()) return;
  // A server that answers may say the same of its disk or database.
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE &&
      channel_->GetState(false) != GRPC_CHANNEL_READY) {
    Fail(
        "the server at {} is not available: {}\n  Start linserve-server, or name another with "
        "--server. A server with TLS needs --tls or --ca-cert.",
        options_.server, status.error_message());
  }
  if (status.error_code() == grpc::StatusCode::UNAUTHENTICATED) {
    Fail("{}\n  Give one in LINSERVE_TOKEN or with --token.", status.error_message());
  }
  const bool unknown = status.error_code() == grpc::StatusCode::NOT_FOUND && !model.empty();
  const std::string suggestion = unknown ? SuggestModel(model) : "";
  if (suggestion.empty())
    throw Failure(Advice(status.error_message(), status.error_details(), locate));
  Fail("{}\n {}", status.error_message(), suggestion);
}

std::string Connection::SuggestModel(const std::string& model) {
  const std::string name = model.substr(0, model.find('@'));
  std::vector<std::string> names;
  std::vector<std::string> aliases;
  try {
    const v1::ListModelsResponse all = ListModels("");
    for (const v1::ModelListing& listing : all.models()) {
      names.push_back(listing.name());
      if (listing.name() != name) continue;
      for (const std::string& alias : listing.aliases()) {
        aliases.push_back(fmt::format("{}@{}", name, alias));
      }
    }
  } catch (const Failure&) {
    return "";  // this user may not list models
  }
  if (std::ranges::find(names, name) == names.end()) return Suggestion(name, names);
  return aliases.empty() ? "" : fmt::format(" Its aliases are {}.", QuotedList(aliases));
}

v1::ModelInfo Connection::GetModel(const std::string& model, const std::string& routing_key) {
  v1::GetModelRequest request;
  request.set_routing_key(routing_key);
  request.set_model(model);
  v1::GetModelResponse response;
  Check(models_->GetModel(Call(*this).context(), request, &response), model);
  return std::move(*response.mutable_model());
}

v1::ListModelsResponse Connection::ListModels(const std::string& name) {
  v1::ListModelsRequest request;
  request.set_name(name);
  return AllPages(&v1::ModelService::Stub::ListModels, request);
}

Call::Call(const Connection& connection) {
  const std::string& token = connection.options_.token;
  if (!token.empty()) context_.AddMetadata("authorization", "Bearer " + token);
  const std::lock_guard lock(TheOpenCalls().mutex);
  TheOpenCalls().contexts.insert(&context_);
}

Call::~Call() {
  const std::lock_guard lock(TheOpenCalls().mutex);
  TheOpenCalls().contexts.erase(&context_);
  context_.TryCancel();
}

void CancelCallsOnInterrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(CancelAtSignal, signals).detach();
}

std::string PinnedName(const v1::ModelInfo& model) {
  return fmt::format("{}@{}", model.name(), model.version());
}

}  // namespace linserve::cli
