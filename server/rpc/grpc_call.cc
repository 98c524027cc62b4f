#include "server/rpc/grpc_call.h"

#include <climits>
#include <memory>
#include <utility>

#include <grpcpp/support/proto_buffer_reader.h>

#include "server/api/serve.h"
#include "server/codec/fault_codec.h"
#include "server/rpc/compression.h"

namespace linserve::server {

std::string_view GrpcCall::Header(std::string_view name) const {
  const auto& headers = context_->client_metadata();
  const auto found = headers.find(grpc::string_ref(name.data(), name.size()));
  if (found == headers.end()) return {};
  return {found->second.data(), found->second.size()};
}

grpc::Status GrpcCall::ToGrpc(const Outcome& outcome) const {
  if (!outcome.request_id.empty()) {
    context_->AddTrailingMetadata("x-request-id", outcome.request_id);
  }
  // gRPC's standard way to say when to try again.
  if (outcome.busy) context_->AddTrailingMetadata("grpc-retry-pushback-ms", "1000");
  // Abseil's codes are gRPC's.
  return {static_cast<grpc::StatusCode>(outcome.code), outcome.message,
          StatusDetails(outcome.code, outcome.message, outcome.faults)};
}

absl::Status ParseMessage(Call& call, const grpc::ByteBuffer& bytes, size_t most_bytes,
                          Message* message) {
  if (bytes.Length() > most_bytes) {
    return ResourceExhausted(
        "the message has {} bytes, and --max-message-bytes allows {}; send the data as a stream of "
        "smaller messages",
        bytes.Length(), most_bytes);
  }
  const google::protobuf::Descriptor& type = *message->GetDescriptor();
  if (IsCompressed(bytes)) {
    // A byte can inflate to a thousand, which take about a microsecond.
    RETURN_IF_ERROR(call.Claim({.seconds = 1e-6 * static_cast<double>(bytes.Length())}));
    ASSIGN_OR_RETURN(const std::string inflated, Inflate(bytes, most_bytes));
    RETURN_IF_ERROR(call.Claim({.bytes = inflated.size()}));
    RETURN_IF_ERROR(ClaimParsing(call, inflated.size(), [&] { return CountWire(type, inflated); }));
    if (message->ParseFromString(inflated)) return absl::OkStatus();
  } else {
    grpc::ByteBuffer shared = bytes;
    RETURN_IF_ERROR(ClaimParsing(call, bytes.Length(), [&] {
      grpc::ProtoBufferReader counted(&shared);
      return CountWire(type, counted);
    }));
    grpc::ProtoBufferReader reader(&shared);
    if (reader.status().ok() && message->ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  }
  return InvalidArgument("the message is not a valid {}; check that its strings are UTF-8",
                         std::string(message->GetTypeName()));
}

absl::StatusOr<grpc::ByteBuffer> SerializeMessage(const Message& message, Call* call) {
  const size_t size = message.ByteSizeLong();
  if (size > INT_MAX) return ResourceExhausted("the reply of {} bytes is too large to send", size);
  const grpc::Slice slice(size);
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  auto memory = call == nullptr ? nullptr : call->KeepForReply(size);
  if (!memory) return grpc::ByteBuffer(&slice, 1);
  using Kept = std::pair<grpc::Slice, std::unique_ptr<MemoryBudget::Reservation>>;
  const grpc::Slice reserved(
      const_cast<uint8_t*>(slice.begin()), size,
      [](void* kept) { delete static_cast<Kept*>(kept); }, new Kept(slice, std::move(memory)));
  return grpc::ByteBuffer(&reserved, 1);
}

}  // namespace linserve::server
