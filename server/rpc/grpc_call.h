#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>

#include "server/api/call.h"
#include "server/api/gate.h"

namespace linserve::server {

class GrpcCall : public Call {
 public:
  GrpcCall(Capacity& capacity, grpc::CallbackServerContext* context)
      : Call(capacity), context_(context) {}

  bool Cancelled() const override { return context_->IsCancelled(); }
  std::string_view Header(std::string_view name) const override;
  std::string Peer() const override { return context_->peer(); }

  grpc::CallbackServerContext* context() const { return context_; }
  // The status to finish with. It also fills in the trailers.
  grpc::Status ToGrpc(const Outcome& outcome) const;

 private:
  grpc::CallbackServerContext* context_;
};

// The server parses messages itself. Left to gRPC, a malformed message in a stream would look like
// the stream's end, and a caller without a token could make the server parse. This claims
// what parsing takes.
absl::Status ParseMessage(Call& call, const grpc::ByteBuffer& bytes, size_t most_bytes,
                          Message* message);
// With a call, the bytes keep a part of its memory reserved until gRPC has sent them.
absl::StatusOr<grpc::ByteBuffer> SerializeMessage(const Message& message, Call* call = nullptr);

}  // namespace linserve::server
