#include "server/engine/engine_call.h"

#include <utility>

#include "server/api/serve.h"

namespace linserve::server {

EngineCall::EngineCall(Engine& engine, const Method& method)
    : Call(engine.service.backend().capacity), engine_(engine), method_(method) {
  handler_ = std::thread([this] {
    const absl::Status status = Guarded([this] { return Serve(); });
    Release();
    Outcome outcome = engine_.gate.Leave(method_, *this, status);
    const std::lock_guard lock(mutex_);
    outcome_ = std::move(outcome);
    ended_ = true;
    changed_.notify_all();
  });
}

void EngineCall::End() {
  {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
  }
  changed_.notify_all();
  if (handler_.joinable()) handler_.join();
}

absl::Status EngineCall::Serve() {
  RETURN_IF_ERROR(engine_.gate.Enter(method_, *this));
  if (method_.stream) return method_.stream(*this, *this);
  const auto decode = [this](Message* request) -> absl::Status {
    ASSIGN_OR_RETURN(const bool came, Read(request));
    return came ? absl::OkStatus() : InvalidArgument("the call has no request");
  };
  return ServeUnary(method_, *this, decode, [this](const Message& reply) { return Write(reply); });
}

EngineCall::Event EngineCall::Await(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return reply_ || ended_; })) return Event::kNone;
  if (!reply_) return Event::kEnded;
  taken_ = *std::exchange(reply_, std::nullopt);
  changed_.notify_all();
  return Event::kReply;
}

bool EngineCall::Send(std::optional<Request> request) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !request_ || ended_; });
  all_sent_ = !request;
  request_ = std::move(request);
  changed_.notify_all();
  return !ended_;
}

absl::Status EngineCall::WaitUntil(std::unique_lock<std::mutex>& lock,
                                   absl::FunctionRef<bool()> ready) {
  changed_.wait(lock, [&] { return Cancelled() || ready(); });
  return CheckCancelled();
}

absl::StatusOr<bool> EngineCall::Read(Message* message) {
  lent.clear();
  Release();
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(WaitUntil(lock, [this] { return request_ || all_sent_; }));
  const std::optional<Request> request = std::exchange(request_, std::nullopt);
  changed_.notify_all();
  lock.unlock();
  if (!request) return false;
  const google::protobuf::Descriptor& type = *message->GetDescriptor();
  RETURN_IF_ERROR(
      ClaimParsing(*this, request->bytes.size(), [&] { return CountWire(type, request->bytes); }));
  if (!message->ParseFromString(request->bytes)) {
    return InvalidArgument("the message is not a valid {}", std::string(message->GetTypeName()));
  }
  lent = TakeLoans(request->loans);
  EndTurnUnlessServing(method_, *this);
  return true;
}

absl::Status EngineCall::Write(const Message& message) {
  std::string bytes = message.SerializeAsString();
  EndTurn();
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(WaitUntil(lock, [this] { return !reply_; }));
  reply_ = std::move(bytes);
  changed_.notify_all();
  return absl::OkStatus();
}

void EngineCall::Offer(const Message& message) {
  const std::lock_guard lock(mutex_);
  if (!reply_) reply_ = message.SerializeAsString();
  changed_.notify_all();
}

}  // namespace linserve::server
