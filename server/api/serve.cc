#include "server/api/serve.h"

#include <google/protobuf/arena.h>

namespace linserve::server {
namespace {

// Holds a one-row request and its reply, so that they need no allocation.
constexpr size_t kArenaOnStack = size_t{16} << 10;
constexpr size_t kLargestArenaBlock = size_t{256} << 10;
// No message of this size parses to more than a call may take without reserving it.
constexpr size_t kLargestUncountedMessage = size_t{8} << 10;
constexpr double kSecondsForAWireByte = 2e-9;
constexpr double kSecondsForAParsedByte = 0.5e-9;

}  // namespace

absl::Status ServeUnary(const Method& method, Call& call,
                        absl::FunctionRef<absl::Status(Message*)> decode,
                        absl::FunctionRef<absl::Status(const Message&)> encode) {
  return Guarded([&]() -> absl::Status {
    alignas(std::max_align_t) char block[kArenaOnStack];
    google::protobuf::ArenaOptions options;
    options.initial_block = block;
    options.initial_block_size = sizeof(block);
    options.max_block_size = kLargestArenaBlock;
    google::protobuf::Arena arena(options);
    Message* request = method.request->New(&arena);
    Message* response = method.response->New(&arena);
    RETURN_IF_ERROR(decode(request));
    EndTurnUnlessServing(method, call);
    RETURN_IF_ERROR(method.unary(call, *request, response));
    return encode(*response);
  });
}

absl::Status ClaimParsing(Call& call, size_t bytes, absl::FunctionRef<WireCensus()> count) {
  if (bytes <= kLargestUncountedMessage) return absl::OkStatus();
  RETURN_IF_ERROR(call.Claim({.seconds = kSecondsForAWireByte * static_cast<double>(bytes)}));
  const size_t parsed = count().ParsedBytes();
  return call.Claim({kSecondsForAParsedByte * static_cast<double>(parsed), parsed});
}

void EndTurnUnlessServing(const Method& method, Call& call) { call.SetServing(method.reads()); }

}  // namespace linserve::server
