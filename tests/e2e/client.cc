#include "tests/e2e/client.h"

#include <utility>

#include <grpcpp/generic/generic_stub.h>

void grpc::PrintTo(const Status& status, std::ostream* out) {
  *out << "code " << status.error_code() << ": " << status.error_message();
}

namespace linserve::e2e {
namespace {

std::shared_ptr<grpc::Channel> OwnChannel(
    const std::string& address, const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

}  // namespace

Client::Client(const TestServer& server,
               const std::shared_ptr<grpc::ChannelCredentials>& credentials)
    : Client(OwnChannel(server.address(), credentials)) {}

Client::Client(std::shared_ptr<grpc::Channel> channel)
    : channel_(std::move(channel)), stub_(v1::ModelService::NewStub(channel_)) {}

Reply<std::string> Client::CallRaw(const std::string& path,
                                   const std::vector<std::string>& messages,
                                   grpc::ClientContext* context) const {
  grpc::CompletionQueue queue;
  const auto succeeded = [&] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  grpc::ClientContext plain;
  const auto call =
      grpc::GenericStub(channel_).PrepareCall(context ? context : &plain, path, &queue);
  call->StartCall(&queue);
  succeeded();
  for (const std::string& message : messages) {
    const grpc::Slice slice(message);
    call->Write(grpc::ByteBuffer(&slice, 1), &queue);
    if (!succeeded()) break;
  }
  call->WritesDone(&queue);
  succeeded();
  Reply<std::string> reply;
  grpc::ByteBuffer bytes;
  for (call->Read(&bytes, &queue); succeeded(); call->Read(&bytes, &queue)) {
    grpc::Slice slice;
    if (reply.response.empty() && bytes.DumpToSingleSlice(&slice).ok()) {
      reply.response.assign(slice.begin(), slice.end());
    }
  }
  call->Finish(&reply.status, &queue);
  succeeded();
  return reply;
}

uint64_t Client::TrainLine(const std::string& name, double slope) const {
  return Call(&Stub::Train, LineRequest(name, slope)).value().model().version();
}

Reply<v1::PredictResponse> Client::PredictAtOne(const std::string& model) const {
  return Call(&Stub::Predict, fmt::format(R"({{"model": "{}", "rows": [{{"x": 1}}]}})", model));
}

std::vector<std::string> Client::Versions() const {
  std::vector<std::string> versions;
  v1::ListModelsRequest request;
  do {
    const v1::ListModelsResponse page = Call(&Stub::ListModels, request).value();
    for (const v1::ModelListing& model : page.models()) {
      versions.push_back(fmt::format("{}@{}", model.name(), model.version()));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return versions;
}

v1::TrainRequest LineRequest(const std::string& name, double slope, int rows) {
  auto request = FromJson<v1::TrainRequest>(R"({
      "spec": {"targets": ["y"], "task": "TASK_REGRESSION", "penalty": {"lambdas": [0]}},
      "table": {"columns": [{"name": "x"}, {"name": "y"}]}})");
  request.set_name(name);
  for (int64_t row = 0; row < rows; ++row) {
    const double x = row * row % 101;
    request.mutable_table()->mutable_columns(0)->mutable_numbers()->add_values(x);
    request.mutable_table()->mutable_columns(1)->mutable_numbers()->add_values(slope * x);
  }
  return request;
}

v1::TrainRequest WideRequest(uint32_t width) {
  auto request = FromJson<v1::TrainRequest>(R"({"name": "wide",
      "spec": {"targets": ["y"], "task": "TASK_REGRESSION", "penalty": {"lambdas": [1]}},
      "table": {"columns": [{"name": "y", "numbers": {"values": [1, 5]}}, {"name": "v",
          "sparse_vectors": {"row_starts": [0, 1, 2], "indices": [0, 9], "values": [1, 1]}}]}})");
  request.mutable_table()->mutable_columns(1)->mutable_sparse_vectors()->set_width(width);
  return request;
}

v1::TrainRequest EndlessRequest() {
  v1::TrainRequest request = LineRequest("endless", 2, 1000);
  *request.mutable_spec()->mutable_solver() = FromJson<v1::SolverSpec>(
      R"({"kind": "SOLVER_GRADIENT_DESCENT", "learning_rate": 1e-11, "max_iterations": 4000000000})");
  return request;
}

Upload::Upload(const Client& client, const v1::TrainRequest& start)
    : stream_(client.stub().TrainStream(&context_)) {
  v1::TrainStreamRequest message;
  *message.mutable_start() = start;
  stream_->Write(message);
}

Upload::~Upload() {
  Cancel();
  if (!finished_) Finish(false);
}

bool Upload::Send(const v1::Table& table) {
  v1::TrainStreamRequest message;
  *message.mutable_table() = table;
  return stream_->Write(message);
}

void Upload::EndUpload() {
  if (!std::exchange(ended_, true)) stream_->WritesDone();
}

bool Upload::AwaitStage(v1::Stage stage) {
  EndUpload();
  for (v1::TrainStreamResponse event; stream_->Read(&event);) {
    if (event.progress().stage() == stage) return true;
  }
  return false;
}

Reply<v1::TrainResponse> Upload::Finish(bool end_upload) {
  if (end_upload) EndUpload();
  Reply<v1::TrainResponse> reply;
  for (v1::TrainStreamResponse event; stream_->Read(&event);) reply.response = event.result();
  reply.status = stream_->Finish();
  finished_ = true;
  return reply;
}

double Megabytes(TestServer& server, const std::string& key) {
  const std::string status =
      harness::ReadFile(fmt::format("/proc/{}/status", server.process().pid()));
  return std::stod(status.substr(status.find(key + ':') + key.size() + 1)) * 1024 / 1e6;
}

bool Logs(const TestServer& server, const std::string& text, int times) {
  return Eventually([&] {
    const std::string log = server.Log();
    int found = 0;
    for (size_t at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++found;
    return found >= times;
  });
}

}  // namespace linserve::e2e
