#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/base/status.h"
#include "server/http/connection.h"

namespace linserve::server {

using HttpHeaders = std::map<std::string, std::string, std::less<>>;

// A request whose head has arrived. Its body is read only on demand.
struct HttpRequest {
  // Takes the next piece of a body, after decompression. An error ends the reading.
  using Receiver = absl::FunctionRef<absl::Status(std::string_view)>;

  // By its lower-case name, or empty.
  std::string_view Header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }

  // Content-Type in lower case, without its parameters.
  std::string MediaType() const;

  std::string verb;                                        // HEAD arrives as GET
  std::string path;                                        // decoded, without the query
  std::vector<std::pair<std::string, std::string>> query;  // decoded, in order
  HttpHeaders headers;
  size_t declared_bytes = 0;  // Content-Length, or 0
  // Use one of these two. The second gives the next piece as it was sent, whatever its
  // Content-Encoding, and an empty one at the end.
  std::function<absl::Status(Receiver)> read_body;
  std::function<absl::StatusOr<std::string_view>()> next_piece;
};

struct HttpReply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  HttpHeaders headers;
  std::shared_ptr<void> memory;  // a reservation for the body, which ends once it is sent
};

// Reads requests from a connection and writes their replies, as HTTP/1.1, until it ends.
struct Conversation {
  void Run(Connection& connection) const;

  std::function<HttpReply(const HttpRequest&)> answer;
  std::function<void()> replied;  // after each reply has left, or failed to
  std::chrono::seconds patience;  // with a peer that neither sends nor takes anything
};

// How long a TLS handshake, or a request's head, may take.
inline constexpr std::chrono::seconds kHeadTimeout(10);

}  // namespace linserve::server
