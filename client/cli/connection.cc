#include "client/cli/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "client/cli/failure.h"
#include "client/cli/output/console.h"
#include "client/cli/text/names.h"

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

std::shared_ptr<grpc::Channel> OpenChannel(const ConnectionOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Retries would keep a copy of each upload.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return grpc::CreateCustomChannel(options.server, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

std::vector<Flag> ConnectionFlags(ConnectionOptions& options) {
  return {{"--server", "HOST:PORT", "The server (LINSERVE_SERVER, or 127.0.0.1:50051)",
           Store(options.server), "LINSERVE_SERVER"}};
}

void RunConnected(const ConnectionOptions& options, const std::function<void(Connection&)>& work) {
  Connection connection(options);
  work(connection);
}

Connection::Connection(ConnectionOptions options)
    : options_(std::move(options)),
      channel_(OpenChannel(options_)),
      models_(v1::ModelService::NewStub(channel_)) {}

void Connection::Check(const grpc::Status& status, const std::string& model) {
  if (status.ok()) return;
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE) {
    Fail(
        "the server at {} is not available: {}\n  Start linserve-server, or name another with "
        "--server.",
        options_.server, status.error_message());
  }
  const bool unknown = status.error_code() == grpc::StatusCode::NOT_FOUND && !model.empty();
  const std::string suggestion = unknown ? SuggestModel(model) : "";
  if (suggestion.empty()) throw Failure(status.error_message());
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

v1::ModelInfo Connection::GetModel(const std::string& model) {
  v1::GetModelRequest request;
  request.set_model(model);
  v1::GetModelResponse response;
  Check(models_->GetModel(Call(*this).context(), request, &response), model);
  return std::move(*response.mutable_model());
}

v1::ListModelsResponse Connection::ListModels(const std::string& name) {
  v1::ListModelsRequest request;
  request.set_name(name);
  v1::ListModelsResponse all;
  do {
    v1::ListModelsResponse page;
    Check(models_->ListModels(Call(*this).context(), request, &page), name);
    all.mutable_models()->MergeFrom(page.models());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

Call::Call(const Connection& /*connection*/) {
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
