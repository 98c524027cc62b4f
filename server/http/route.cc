#include "server/http/route.h"

namespace linserve::server {

const Method* FindMethod(const std::vector<Method>& methods, std::string_view service,
                         std::string_view name) {
  for (const Method& method : methods) {
    if (method.name == name && method.service == service) return &method;
  }
  return nullptr;
}

int HttpStatusOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kAlreadyExists:
    case kAborted:
      return 409;
    case kResourceExhausted:
      return 429;
    case kCancelled:
      return 499;
    case kUnimplemented:
      return 501;
    case kUnavailable:
      return 503;
    case kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

absl::Status CheckNesting(std::string_view json) {
  constexpr int kDeepest = 32;
  int depth = 0;
  char quote = 0;  // protobuf's parser takes either kind
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kDeepest) {
      return InvalidArgument("the JSON is nested more than {} deep", kDeepest);
    }
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
