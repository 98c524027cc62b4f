#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "rpc/health.grpc.pb.h"
#include "server/api/backend.h"

namespace linserve::server {

// gRPC's standard health service. Unlike gRPC's own, it asks the server whether it is ready, and
// ends its watches when the server drains, which they would otherwise hold up.
class HealthService : public grpc::health::v1::Health::CallbackService {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  // It knows the whole server, by the empty name, and these services.
  HealthService(const Backend& backend, std::set<std::string> services);

  // Tells every watcher NOT_SERVING, and ends its call. The backend must be draining.
  void EndWatches();

  grpc::ServerUnaryReactor* Check(grpc::CallbackServerContext* context, const Request* request,
                                  Response* response) override;
  grpc::ServerWriteReactor<Response>* Watch(grpc::CallbackServerContext* context,
                                            const Request* request) override;

 private:
  class Watcher;

  const Backend& backend_;
  std::set<std::string> services_;
  std::mutex mutex_;
  std::set<std::shared_ptr<Watcher>> watchers_;
};

}  // namespace linserve::server
