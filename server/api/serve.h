#pragma once

#include <cstddef>

#include <absl/functional/function_ref.h>

#include "server/api/call.h"
#include "server/api/methods.h"
#include "server/codec/wire_census.h"

namespace linserve::server {

// Takes an admitted unary call from its request to its reply, for every transport. `decode` claims
// what parsing takes, and fills the request.
absl::Status ServeUnary(const Method& method, Call& call,
                        absl::FunctionRef<absl::Status(Message*)> decode,
                        absl::FunctionRef<absl::Status(const Message&)> encode);

// Claims what it takes to parse a protobuf message of this size. `count` runs only if it matters.
absl::Status ClaimParsing(Call& call, size_t bytes, absl::FunctionRef<WireCensus()> count);

// After a request is parsed. Fits, imports and changes wait in queues of their own, so they must
// not keep a turn from predictions.
void EndTurnUnlessServing(const Method& method, Call& call);

}  // namespace linserve::server
