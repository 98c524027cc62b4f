#include "server/http/call_runner.h"

#include <algorithm>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <google/protobuf/arena.h>

#include "server/http/json_size.h"

namespace linserve::server {
namespace {

constexpr size_t kLargestSmallBody = size_t{256} << 10;
constexpr size_t kHeldMessages = 16;
constexpr size_t kLeastHeldBytes = size_t{64} << 20;
constexpr std::chrono::milliseconds kTurnPoll(50);

}  // namespace

CallRunner::CallRunner(const ServerLimits& limits, size_t threads)
    : message_bytes_(limits.message_bytes),
      most_held_bytes_(std::max(kLeastHeldBytes, kHeldMessages * limits.message_bytes)),
      large_turns_(static_cast<std::ptrdiff_t>(threads)) {}

absl::Status CallRunner::ReadBody(const HttpRequest& request, std::string& body) {
  const auto too_large = [&] {
    return ResourceExhausted(
        "the body has more than the {} bytes that --max-message-bytes allows; send fewer rows, or "
        "a gRPC stream",
        message_bytes_);
  };
  if (request.declared_bytes > message_bytes_) return too_large();
  return request.read_body([&](std::string_view piece) {
    if (piece.size() > message_bytes_ - body.size()) return too_large();
    body += piece;
    if ((held_bytes_ += piece.size()) <= most_held_bytes_) return absl::OkStatus();
    return ResourceExhausted(
        "the server is overloaded: requests hold over {} times --max-message-bytes; try again "
        "later",
        kHeldMessages);
  });
}

absl::StatusOr<HttpReply> CallRunner::Run(const Route& route, const HttpRequest& request,
                                          Call& call) {
  std::string body;
  bool has_turn = false;
  const auto end_turn = [&] {
    if (std::exchange(has_turn, false)) large_turns_.release();
  };
  const absl::Cleanup give_back = [&] {
    held_bytes_ -= body.size();
    end_turn();
  };
  RETURN_IF_ERROR(ReadBody(request, body));
  RETURN_IF_ERROR(
      CheckJsonSize(std::string_view(body).substr(0, route.json_bytes), message_bytes_));
  while (body.size() > kLargestSmallBody && !has_turn) {
    RETURN_IF_ERROR(call.CheckCancelled());
    has_turn = large_turns_.try_acquire_for(kTurnPoll);
  }

  const Method& method = *route.method;
  google::protobuf::Arena arena;
  Message* message = method.request->New(&arena);
  Message* response = method.response->New(&arena);
  RETURN_IF_ERROR(route.decode(body, message));
  if (method.lengthy) end_turn();
  RETURN_IF_ERROR(method.unary(call, *message, response));
  return route.encode(*response);
}

}  // namespace linserve::server
