#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <grpcpp/grpcpp.h>

#include "linserve/v1/service.grpc.pb.h"
#include "tests/harness/json_message.h"
#include "tests/harness/test_server.h"

namespace grpc {
void PrintTo(const Status& status, std::ostream* out);
}

namespace linserve::e2e {

using grpc::StatusCode;
using harness::Eventually;
using harness::FromJson;
using harness::TestServer;
using testing::ElementsAre;
using testing::HasSubstr;
using Stub = v1::ModelService::Stub;

// Matches a grpc::Status.
MATCHER_P2(FailsWith, code, text, "") {
  return arg.error_code() == code && arg.error_message().find(text) != std::string::npos;
}

template <typename Response>
struct Reply {
  grpc::Status status;
  Response response;

  // Throws unless the call succeeded.
  Response value() const {
    if (!status.ok()) throw std::runtime_error("the call failed: " + status.error_message());
    return response;
  }
};

// A connection of its own to a server, with gRPC's default limits.
class Client {
 public:
  explicit Client(const TestServer& server,
                  const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                      grpc::InsecureChannelCredentials());

  explicit Client(std::shared_ptr<grpc::Channel> channel);

  Stub& stub() const { return *stub_; }

  template <typename Request, typename Response>
  using Unary = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  Reply<Response> Call(Unary<Request, Response> method,
                       const std::type_identity_t<Request>& request) const {
    grpc::ClientContext context;
    Reply<Response> reply;
    reply.status = (stub().*method)(&context, request, &reply.response);
    return reply;
  }

  template <typename Request, typename Response>
  Reply<Response> Call(Unary<Request, Response> method, const std::string& json) const {
    return Call(method, FromJson<Request>(json));
  }

  // Any method by its path, with serialised messages. The reply is the first message back.
  Reply<std::string> CallRaw(const std::string& path, const std::vector<std::string>& messages,
                             grpc::ClientContext* context = nullptr) const;

  // Trains LineRequest and returns the version.
  uint64_t TrainLine(const std::string& name, double slope) const;
  // Predicts x = 1, which gives a line's slope.
  Reply<v1::PredictResponse> PredictAtOne(const std::string& model) const;
  // Every version, as NAME@3.
  std::vector<std::string> Versions() const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
};

// An unpenalised fit of y = slope * x.
v1::TrainRequest LineRequest(const std::string& name, double slope, int rows = 4);
// A ridge fit of two rows of a sparse vector "v", as the model "wide".
v1::TrainRequest WideRequest(uint32_t width);
// A fit whose steps are too small ever to end.
v1::TrainRequest EndlessRequest();

// A TrainStream call that has sent its first message. It is cancelled with this object.
class Upload {
 public:
  Upload(const Client& client, const v1::TrainRequest& start);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload();

  bool Send(const v1::Table& table);
  // Ends the upload, and waits until the server reports the stage.
  bool AwaitStage(v1::Stage stage);
  // Ends the upload unless told not to, and waits for the call to end.
  Reply<v1::TrainResponse> Finish(bool end_upload = true);
  void Cancel() { context_.TryCancel(); }

 private:
  void EndUpload();

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::TrainStreamRequest, v1::TrainStreamResponse>>
      stream_;
  bool ended_ = false;
  bool finished_ = false;
};

// A line of the server's /proc/PID/status, such as VmRSS.
double Megabytes(TestServer& server, const std::string& key);

// Waits until the server's log holds the text this many times.
bool Logs(const TestServer& server, const std::string& text, int times = 1);

}  // namespace linserve::e2e
