#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/fault.h"
#include "server/api/call.h"
#include "server/api/methods.h"
#include "server/api/tokens.h"

namespace linserve::server {

// What the caller is told of how a call ended.
struct Outcome {
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string message;     // valid UTF-8, and short enough for a header
  std::string request_id;  // that of the call's line in the log, or empty if it has none
  std::vector<Fault> faults;
  bool busy = false;  // whether the same call may succeed once others have ended
};

// The one place that every call of every transport passes, on its way in and on its way out.
class Gate {
 public:
  // Without tokens, every caller that reaches the gate may do everything.
  explicit Gate(const Tokens* tokens) : tokens_(tokens) {}

  // Runs before the request is parsed, and sets the call's caller. On an error, no handler may run.
  // The scope is checked as each message is parsed, by the method's `model_fields`.
  absl::Status Enter(const Method& method, Call& call) const;
  // Records the call, whether or not it got in.
  Outcome Leave(const Method& method, const Call& call, const absl::Status& status) const;
  Tokens::UsageByName usage() const { return tokens_ ? tokens_->usage() : Tokens::UsageByName(); }

 private:
  const Tokens* tokens_;
  const std::shared_ptr<const Caller> anyone_ =
      std::make_shared<const Caller>(Caller{.role = Role::kAdmin, .scope = {"*"}});
};

}  // namespace linserve::server
