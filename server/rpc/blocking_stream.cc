#include "server/rpc/blocking_stream.h"

#include <chrono>
#include <memory>

#include "server/api/serve.h"

namespace linserve::server {

absl::StatusOr<bool> BlockingStream::Read(Message* message) {
  // Clearing the message would keep its memory.
  message->GetReflection()->Swap(message, std::unique_ptr<Message>(message->New()).get());
  call_.Release();
  if (!reading_) BeginRead();
  const Step step = Await(read_);
  if (step == Step::kPending) return Stalled();
  RETURN_IF_ERROR(call_.CheckCancelled());
  if (step == Step::kFailed) return false;
  grpc::ByteBuffer bytes;
  bytes.Swap(&incoming_);
  RETURN_IF_ERROR(call_.Receive(bytes.Length()));
  RETURN_IF_ERROR(ParseMessage(call_, bytes, limits_.message_bytes, message));
  EndTurnUnlessServing(method_, call_);
  // The next message arrives while the handler works on this one.
  BeginRead();
  return true;
}

absl::Status BlockingStream::Write(const Message& message) {
  ASSIGN_OR_RETURN(grpc::ByteBuffer bytes, SerializeMessage(message));
  call_.EndTurn();
  do {
    RETURN_IF_ERROR(AwaitWrite());
  } while (!BeginWrite(&bytes));
  return AwaitWrite();
}

void BlockingStream::Offer(const Message& message) {
  absl::StatusOr<grpc::ByteBuffer> bytes = SerializeMessage(message);
  if (bytes.ok()) BeginWrite(&*bytes);
}

void BlockingStream::Close(const Outcome& outcome) {
  call_.Release();
  // gRPC takes no status while an offered message is on its way.
  AwaitWrite().IgnoreError();
  Finish(call_.ToGrpc(outcome));
}

void BlockingStream::BeginRead() {
  {
    const std::lock_guard lock(mutex_);
    read_ = Step::kPending;
  }
  reading_ = true;
  StartRead(&incoming_);
}

bool BlockingStream::BeginWrite(grpc::ByteBuffer* bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (write_ != Step::kDone) return false;
    write_ = Step::kPending;
  }
  outgoing_.Swap(bytes);
  StartWrite(&outgoing_);
  return true;
}

void BlockingStream::Complete(Step* step, bool ok) {
  const std::lock_guard lock(mutex_);
  *step = ok ? Step::kDone : Step::kFailed;
  completed_.notify_all();
}

BlockingStream::Step BlockingStream::Await(const Step& step) {
  std::unique_lock lock(mutex_);
  completed_.wait_for(lock, std::chrono::seconds(limits_.stream_idle_seconds),
                      [&] { return step != Step::kPending; });
  return step;
}

absl::Status BlockingStream::AwaitWrite() {
  const Step step = Await(write_);
  if (step == Step::kDone) return absl::OkStatus();
  if (step == Step::kFailed) return absl::CancelledError("the call was cancelled");
  // A status would wait behind the write that the caller is not reading.
  call_.context()->TryCancel();
  return Stalled();
}

absl::Status BlockingStream::Stalled() const {
  return absl::DeadlineExceededError(
      fmt::format("the stream stalled for {} s, which is all that --stream-idle-seconds allows",
                  limits_.stream_idle_seconds));
}

}  // namespace linserve::server
