#include "server/api/call.h"

#include <utility>

#include <absl/strings/cord.h>

#include "server/resources/busy.h"

namespace linserve::server {
namespace {

// Work up to this long runs without a turn, on whichever thread has the call.
constexpr double kBriefSeconds = 0.002;
// Memory up to this much is not reserved, so that small calls go on when there is none left.
constexpr size_t kUnreservedBytes = size_t{512} << 10;
constexpr const char* kWouldWaitMark = "linserve/would-wait";

const std::shared_ptr<const Caller>& Nobody() {
  static const auto* const nobody = new std::shared_ptr<const Caller>(std::make_shared<Caller>());
  return *nobody;
}

}  // namespace

bool WouldWait(const absl::Status& status) { return status.GetPayload(kWouldWaitMark).has_value(); }

Call::Call(Capacity& capacity)
    : caller(Nobody()),
      capacity_(capacity),
      received_(capacity.inbox, "the request"),
      memory_(capacity.memory, "the call") {}

Call::~Call() {
  EndTurn();
  if (long_) --caller->usage->long_calls;
}

absl::Status Call::CountAsLong() {
  if (std::exchange(long_, true)) return absl::OkStatus();
  const size_t most = capacity_.long_calls_of_a_name;
  if (++caller->usage->long_calls <= most || !caller->named()) return absl::OkStatus();
  return Busy(fmt::format("{} has {} long calls open, which is its share of --max-streams",
                          caller->name, most));
}

absl::Status Call::CheckShareOf(const MemoryBudget& budget) const {
  const bool crowds = caller->named() && caller->usage->long_calls > 1;
  if (!crowds || budget.used() <= budget.limit() - budget.limit() / 4) return absl::OkStatus();
  return Busy(fmt::format(
      "{} has other long calls open, and the memory that is left is kept for other names",
      caller->name));
}

absl::Status Call::CheckMayWait() const {
  if (may_wait) return absl::OkStatus();
  absl::Status status = absl::UnavailableError("the call needs a thread that may wait");
  status.SetPayload(kWouldWaitMark, absl::Cord());
  return status;
}

absl::Status Call::Receive(size_t bytes) {
  if (bytes <= kLargestSmallRequest) return absl::OkStatus();
  RETURN_IF_ERROR(CountAsLong());
  RETURN_IF_ERROR(received_.Resize(bytes, may_wait));
  return CheckShareOf(capacity_.inbox);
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
    SetHasTurn(capacity_.turns.Idle(caller->name, wait));
  } else {
    wait();
  }
  return status.ok() ? TakeTurnUnlessBrief() : status;
}

absl::Status Call::TakeTurnUnlessBrief() {
  if (claimed_.seconds <= kBriefSeconds || has_turn_) return absl::OkStatus();
  RETURN_IF_ERROR(CheckMayWait());
  RETURN_IF_ERROR(CountAsLong());
  RETURN_IF_ERROR(capacity_.turns.Take(caller->name,
                                       std::chrono::duration<double>(claimed_.seconds),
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
  if (has_turn_) capacity_.turns.GiveBack(caller->name);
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
