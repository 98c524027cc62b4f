#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include "core/base/status.h"
#include "server/registry/catalog.h"

namespace linserve::server {

using Message = google::protobuf::Message;

// One call, whatever transport brought it.
class Call {
 public:
  virtual ~Call() = default;

  // Whether the caller has gone or its deadline has passed. Any thread may ask.
  virtual bool Cancelled() const = 0;
  // A header by its lower-case name, or empty.
  virtual std::string_view Header(std::string_view name) const = 0;
  virtual std::string Peer() const = 0;

  absl::Status CheckCancelled() const {
    return Cancelled() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  VersionId subject;  // what the call turned out to be about, for the log
};

// The messages of a streaming call. Read and Write wait, and are for the handler's thread.
class Stream {
 public:
  virtual ~Stream() = default;

  // False once the caller has sent everything. A caller that fails, stalls or sends something
  // unreadable gives an error.
  virtual absl::StatusOr<bool> Read(Message* message) = 0;
  virtual absl::Status Write(const Message& message) = 0;
  // Writes only if that needs no wait. Any thread may call it while the handler runs.
  virtual void Offer(const Message& message) = 0;
};

}  // namespace linserve::server
