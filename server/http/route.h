#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/api/gate.h"
#include "server/api/methods.h"
#include "server/http/exchange.h"

namespace linserve::server {

// How an HTTP request becomes a call of a method, and its result a reply.
struct Route {
  const Method* method = nullptr;
  const char* verb = "POST";
  // Fills the method's request from the body.
  std::function<absl::Status(const std::string& body, Message* request)> decode;
  std::function<absl::StatusOr<HttpReply>(const Message& response)> encode;
  // How much of the body, from its start, `decode` may parse as JSON.
  size_t json_bytes = std::string::npos;
  // For a method that streams, in place of those three: takes the admitted call to its reply.
  std::function<absl::StatusOr<HttpReply>(Call&)> run;
};

// Null if the service has no such method.
const Method* FindMethod(const std::vector<Method>& methods, std::string_view service,
                         std::string_view name);

// The HTTP status of an error, as the Connect protocol has it.
int HttpStatusOf(absl::StatusCode code);

}  // namespace linserve::server
