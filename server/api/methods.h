#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "server/api/call.h"

namespace linserve::server {

struct Backend;

// What a caller may do. Each role includes those before it.
enum class Role { kPredict, kTrain, kAdmin };

// One call of ModelService, in a form that any transport can serve.
struct Method {
  std::string name;
  Role role = Role::kAdmin;

  // A streaming call has this handler and none of the members below.
  std::function<absl::Status(Call&, Stream&)> stream;

  const Message* request = nullptr;  // an empty message of the right type
  const Message* response = nullptr;
  std::function<absl::Status(Call&, const Message&, Message*)> unary;
  // Optional: answers on a thread that must not wait, or declines and leaves the response alone.
  std::function<std::optional<absl::Status>(Call&, const Message&, Message*)> at_once;
  // Whether `unary` may wait for minutes, and so counts as a stream.
  bool lengthy = false;
};

inline constexpr const char* kServiceName = "linserve.v1.ModelService";

// Every call of the service.
std::vector<Method> Methods(Backend& backend);

// Runs `work` and turns an exception, such as running out of memory, into an error.
absl::Status Guarded(absl::FunctionRef<absl::Status()> work);

}  // namespace linserve::server
