#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "server/api/call.h"
#include "server/api/call_counts.h"
#include "server/api/scope.h"

namespace linserve::server {

struct Backend;

inline constexpr const char* kServiceName = "linserve.v1.ModelService";

// One call of a service, in a form that any transport can serve.
struct Method {
  std::string name;
  Role role = Role::kAdmin;
  ModelFields model_fields;  // the handler below checks the caller's scope by them

  // A streaming call has this handler and none of the next five members.
  std::function<absl::Status(Call&, Stream&)> stream;

  const Message* request = nullptr;  // an empty message of the right type
  const Message* response = nullptr;
  std::function<absl::Status(Call&, const Message&, Message*)> unary;
  // Whether `unary` asks the call before each wait, and so can be tried on a thread that must not.
  bool at_once = false;
  // Whether `unary` may wait for minutes, and so counts as a stream.
  bool lengthy = false;

  // Whether it changes nothing and is brief.
  bool reads() const { return role <= Role::kMonitor; }

  const char* service = kServiceName;
  bool open = false;  // to callers without a token
  std::shared_ptr<CallCounts> counts = std::make_shared<CallCounts>();
};

// Every call of ModelService.
std::vector<Method> Methods(Backend& backend);

// Runs `work` and turns an exception, such as running out of memory, into an error.
absl::Status Guarded(absl::FunctionRef<absl::Status()> work);

}  // namespace linserve::server
