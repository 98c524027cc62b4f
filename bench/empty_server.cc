// The most that gRPC allows: a Predict that is parsed and then answered with nothing.
// Usage: linserve-empty-server HOST:PORT

#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>

#include "linserve/v1/service.grpc.pb.h"

namespace {

using linserve::v1::ModelService;

class EmptyService final : public ModelService::WithCallbackMethod_Predict<ModelService::Service> {
  grpc::ServerUnaryReactor* Predict(grpc::CallbackServerContext* context,
                                    const linserve::v1::PredictRequest* /*request*/,
                                    linserve::v1::PredictResponse* /*response*/) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // as linserve does
  EmptyService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(argv[1], grpc::InsecureServerCredentials()).RegisterService(&service);
  const auto server = builder.BuildAndStart();
  if (!server) return 1;
  server->Wait();
}
