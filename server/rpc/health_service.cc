#include "server/rpc/health_service.h"

#include <atomic>
#include <utility>

namespace linserve::server {

class HealthService::Watcher : public grpc::ServerWriteReactor<Response>,
                               public std::enable_shared_from_this<Watcher> {
 public:
  explicit Watcher(HealthService& service) : service_(service) {}

  void Start(Response::ServingStatus status) {
    response_.set_status(status);
    StartWrite(&response_);
  }

  void End() {
    if (!ending_.exchange(true)) Advance();
  }

 private:
  void OnWriteDone(bool /*ok*/) override { Advance(); }
  void OnCancel() override { End(); }
  void OnDone() override {
    const auto self = shared_from_this();
    const std::lock_guard lock(service_.mutex_);
    service_.watchers_.erase(self);
  }

  // The last message follows the first one and the call of End, in either order.
  void Advance() {
    if (--awaited_ > 0) return;
    response_.set_status(Response::NOT_SERVING);
    StartWriteAndFinish(&response_, {}, grpc::Status::OK);
  }

  HealthService& service_;
  Response response_;
  std::atomic<bool> ending_ = false;
  std::atomic<int> awaited_ = 2;
};

HealthService::HealthService(const Backend& backend, std::set<std::string> services)
    : backend_(backend), services_(std::move(services)) {
  services_.emplace();
}

void HealthService::EndWatches() {
  std::unique_lock lock(mutex_);
  const auto watchers = watchers_;
  lock.unlock();
  for (const auto& watcher : watchers) watcher->End();
}

grpc::ServerUnaryReactor* HealthService::Check(grpc::CallbackServerContext* context,
                                               const Request* request, Response* response) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  response->set_status(backend_.CheckReady().ok() ? Response::SERVING : Response::NOT_SERVING);
  reactor->Finish(services_.contains(request->service())
                      ? grpc::Status::OK
                      : grpc::Status(grpc::StatusCode::NOT_FOUND, "service name unknown"));
  return reactor;
}

// A watcher has its connection, so a shortage of descriptors is no news for it.
grpc::ServerWriteReactor<HealthService::Response>* HealthService::Watch(
    grpc::CallbackServerContext* /*context*/, const Request* request) {
  const auto watcher = std::make_shared<Watcher>(*this);
  {
    const std::lock_guard lock(mutex_);
    watchers_.insert(watcher);
  }
  const bool draining = backend_.draining;
  const auto status = draining ? Response::NOT_SERVING : Response::SERVING;
  watcher->Start(services_.contains(request->service()) ? status : Response::SERVICE_UNKNOWN);
  if (draining) watcher->End();
  return watcher.get();
}

}  // namespace linserve::server
