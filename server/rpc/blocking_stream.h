#pragma once

#include <condition_variable>
#include <mutex>

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/api/backend.h"
#include "server/api/call.h"
#include "server/rpc/grpc_call.h"

namespace linserve::server {

// Lets a handler, on a thread of its own, read and write a callback stream in plain order. It
// deletes itself some time after Close.
class BlockingStream : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>,
                       public Stream {
 public:
  BlockingStream(const Method& method, Backend& backend, grpc::CallbackServerContext* context)
      : method_(method), call_(backend.capacity, context), limits_(backend.limits) {}

  GrpcCall& call() { return call_; }

  absl::StatusOr<bool> Read(Message* message) override;
  absl::Status Write(const Message& message) override;
  void Offer(const Message& message) override;
  // Ends the call. Nothing may touch this object afterwards.
  void Close(const Outcome& outcome);

 private:
  enum class Step { kPending, kDone, kFailed };

  void OnReadDone(bool ok) override { Complete(&read_, ok); }
  void OnWriteDone(bool ok) override { Complete(&write_, ok); }
  void OnDone() override { delete this; }

  void BeginRead();
  // Does nothing, and returns false, unless the last write succeeded.
  bool BeginWrite(grpc::ByteBuffer* bytes);
  void Complete(Step* step, bool ok);
  // Waits for a pending step, up to the idle limit, and returns its state then.
  Step Await(const Step& step);
  absl::Status AwaitWrite();
  absl::Status Stalled() const;

  const Method& method_;
  GrpcCall call_;
  const ServerLimits& limits_;
  std::mutex mutex_;
  std::condition_variable completed_;
  bool reading_ = false;
  Step read_ = Step::kDone;
  Step write_ = Step::kDone;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
};

}  // namespace linserve::server
