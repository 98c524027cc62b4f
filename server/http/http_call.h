#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "server/api/call.h"
#include "server/http/exchange.h"

namespace linserve::server {

class HttpCall : public Call {
 public:
  HttpCall(Capacity& capacity, const Connection& connection, const HttpRequest& request)
      : Call(capacity), connection_(connection), request_(request) {}

  bool Cancelled() const override;
  std::string_view Header(std::string_view name) const override { return request_.Header(name); }
  std::string Peer() const override { return connection_.peer(); }

  // Takes the deadline from the header Connect-Timeout-Ms.
  absl::Status ReadTimeout();
  bool expired() const { return std::chrono::steady_clock::now() >= deadline_; }

 private:
  const Connection& connection_;
  const HttpRequest& request_;
  Deadline deadline_ = Deadline::max();
  mutable std::atomic<Deadline> next_look_ = Deadline();
  mutable std::atomic<bool> gone_ = false;
};

}  // namespace linserve::server
