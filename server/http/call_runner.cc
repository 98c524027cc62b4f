#include "server/http/call_runner.h"

#include <string>
#include <string_view>

#include "server/api/serve.h"
#include "server/http/json_size.h"

namespace linserve::server {
namespace {

// JSON is parsed and printed at some 50 MB a second. It spells 8 bytes with about 20, in a string
// that doubles as it grows.
constexpr double kSecondsForAJsonByte = 20e-9;
constexpr size_t kJsonBytesForAReplyByte = 5;
// An element of a list, as a JSON value and again in the message.
constexpr size_t kBytesOfAJsonValue = 48;

absl::StatusOr<std::string> ReadWholeBody(const HttpRequest& request, Call& call, size_t most) {
  const auto too_large = [&] {
    return ResourceExhausted(
        "the body has more than the {} bytes that --max-message-bytes allows; send fewer rows, or "
        "a gRPC stream",
        most);
  };
  if (request.declared_bytes > most) return too_large();
  std::string body;
  RETURN_IF_ERROR(request.read_body([&](std::string_view piece) -> absl::Status {
    if (piece.size() > most - body.size()) return too_large();
    RETURN_IF_ERROR(call.Receive(body.size() + piece.size()));
    body += piece;
    return absl::OkStatus();
  }));
  return body;
}

absl::Status ClaimDecoding(const Route& route, std::string_view body, Call& call, size_t most) {
  if (route.json_bytes == 0) {
    return ClaimParsing(call, body.size(),
                        [&] { return CountWire(*route.method->request->GetDescriptor(), body); });
  }
  const std::string_view json = body.substr(0, route.json_bytes);
  RETURN_IF_ERROR(call.Claim({.seconds = kSecondsForAJsonByte * static_cast<double>(json.size())}));
  ASSIGN_OR_RETURN(const size_t values, CountJsonValues(json, most));
  return call.Claim({.bytes = kBytesOfAJsonValue * values + 3 * body.size()});
}

}  // namespace

absl::StatusOr<HttpReply> RunHttpCall(const Route& route, const HttpRequest& request, Call& call,
                                      size_t most_bytes) {
  ASSIGN_OR_RETURN(const std::string body, ReadWholeBody(request, call, most_bytes));
  HttpReply reply;
  const auto decode = [&](Message* message) -> absl::Status {
    RETURN_IF_ERROR(ClaimDecoding(route, body, call, most_bytes));
    return route.decode(body, message);
  };
  const auto encode = [&](const Message& response) -> absl::Status {
    // A change has been made by now, so its reply must not be refused.
    if (route.json_bytes > 0 && route.method->reads()) {
      const size_t bytes = response.ByteSizeLong();
      RETURN_IF_ERROR(call.Claim(
          {kSecondsForAJsonByte * static_cast<double>(bytes), kJsonBytesForAReplyByte * bytes}));
    }
    ASSIGN_OR_RETURN(reply, route.encode(response));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ServeUnary(*route.method, call, decode, encode));
  reply.memory = call.KeepForReply(reply.body.size());
  return reply;
}

}  // namespace linserve::server
