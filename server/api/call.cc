#include "server/api/call.h"

#include <absl/strings/cord.h>

namespace linserve::server {
namespace {

// Work up to this long runs without a turn, on whichever thread has the call.
constexpr double kBriefSeconds = 0.002;
// Memory up to this much is not reserved, so that small calls go on when there is none left.
constexpr size_t kUnreservedBytes = size_t{512} << 10;
constexpr const char* kWouldWaitMark = "linserve/would-wait";

}  // namespace

bool WouldWait(const absl::Status& status) { return status.GetPayload(kWouldWaitMark).has_value(); }

Call::Call(Capacity& capacity)
    : capacity_(capacity),
      received_(capacity.inbox, "the request"),
      memory_(capacity.memory, "the call") {}

Call::~Call() { EndTurn(); }

absl::Status Call::CheckMayWait() const {
  if (may_wait) return absl::OkStatus();
  absl::Status status = absl::UnavailableError("the call needs a thread that may wait");
  status.SetPayload(kWouldWaitMark, absl::Cord());
  return status;
}

absl::Status Call::Receive(size_t bytes) {
  return bytes <= kLargestSmallRequest ? absl::OkStatus() : received_.Resize(bytes, may_wait);
}

absl::Status Call::Claim(const Effort& effort) {
  claimed_.seconds += effort.seconds;
  claimed_.bytes += effort.bytes;
  RETURN_IF_ERROR(TakeTurnUnlessBrief());
  if (claimed_.bytes <= kUnreservedBytes || effort.bytes == 0) return absl::OkStatus();
  absl::Status status = memory_.Resize(claimed_.bytes, /*wait=*/false);
  if (status.ok()) return status;
  RETURN_IF_ERROR(CheckMayWait());
  const auto wait = [&] { status = memory_.Resize(claimed_.bytes); };
  if (has_turn_) {
    SetHasTurn(capacity_.turns.Idle(wait));
  } else {
    wait();
  }
  return status.ok() ? TakeTurnUnlessBrief() : status;
}

absl::Status Call::TakeTurnUnlessBrief() {
  if (claimed_.seconds <= kBriefSeconds || has_turn_) return absl::OkStatus();
  RETURN_IF_ERROR(CheckMayWait());
  RETURN_IF_ERROR(capacity_.turns.Take(std::chrono::duration<double>(claimed_.seconds),
                                       [this] { return Cancelled(); }));
  SetHasTurn(true);
  return absl::OkStatus();
}

void Call::SetHasTurn(bool has_turn) {
  if (serving_ && has_turn != has_turn_) capacity_.load.AddLongCalls(has_turn ? 1 : -1);
  has_turn_ = has_turn;
}

void Call::SetServing(bool serving) {
  if (serving) return capacity_.load.CountCall();
  EndTurn();
  serving_ = false;
}

void Call::EndTurn() {
  if (has_turn_) capacity_.turns.GiveBack();
  SetHasTurn(false);
  claimed_.seconds = 0;
}

std::unique_ptr<MemoryBudget::Reservation> Call::KeepForReply(size_t bytes) {
  return bytes <= kUnreservedBytes ? nullptr : memory_.Split(bytes);
}

void Call::Release() {
  EndTurn();
  claimed_ = {};
  memory_.Resize(0).IgnoreError();
  received_.Resize(0).IgnoreError();
}

}  // namespace linserve::server
