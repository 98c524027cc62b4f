#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/api/backend.h"
#include "server/api/gate.h"
#include "server/api/methods.h"
#include "server/net/call_threads.h"
#include "server/rpc/grpc_call.h"

namespace linserve::server {

// Serves a list of methods through gRPC's callback API. It takes the place of a generated service,
// so that there is no way to add a call that does not pass the gate.
class GrpcService {
 public:
  // The arguments must outlive the service.
  GrpcService(const std::vector<Method>& methods, const Gate& gate, Backend& backend);

  void RegisterWith(grpc::ServerBuilder& builder);

 private:
  using Bytes = grpc::ByteBuffer;

  // The methods under one service's name. Reflection lists one name for each of these.
  struct NamedService : grpc::Service {
    void Add(const Method& method, grpc::internal::MethodHandler* handler);

    std::deque<std::string> paths;  // gRPC keeps pointers to them
  };

  // Calls that share some threads and a bound on how much of them may be under way.
  struct Lane {
    size_t capacity;
    absl::Status refusal;
    CallThreads threads;
    std::atomic<size_t> load = 0;
  };

  grpc::ServerUnaryReactor* StartUnary(const Method& method, grpc::CallbackServerContext* context,
                                       const Bytes* request, Bytes* response);
  grpc::ServerBidiReactor<Bytes, Bytes>* StartStream(const Method& method,
                                                     grpc::CallbackServerContext* context);
  absl::Status Serve(const Method& method, Call& call, const Bytes& request, Bytes* response) const;
  // Runs `work` and then `finish` on one of the lane's threads, or `finish` now with a refusal.
  static void Dispatch(Lane& lane, size_t load, const std::function<absl::Status()>& work,
                       const std::function<void(const absl::Status&)>& finish);

  const Gate& gate_;
  Backend& backend_;
  std::map<std::string, NamedService> services_;
  Lane streams_;      // a thread for each; the load counts calls
  Lane small_calls_;  // the load counts the bytes of requests
  Lane large_calls_;  // no load, since the inbox bounds them
};

}  // namespace linserve::server
