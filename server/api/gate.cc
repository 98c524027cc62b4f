#include "server/api/gate.h"

#include <algorithm>
#include <chrono>
#include <random>

#include "server/codec/fault_codec.h"
#include "server/codec/warning_codec.h"
#include "server/log/log.h"
#include "server/resources/busy.h"

namespace linserve::server {
namespace {

// gRPC may spell each byte as three, and its clients drop trailers above 8 KiB.
constexpr size_t kLongestError = 2000;
constexpr size_t kLongestCallerId = 128;

std::string RequestId(const Call& call) {
  const std::string_view given = call.Header("x-request-id");
  const auto printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (!given.empty() && given.size() <= kLongestCallerId && std::ranges::all_of(given, printable)) {
    return std::string(given);
  }
  thread_local std::mt19937_64 random(std::random_device{}());
  return fmt::format("{:016x}", random());
}

bool IsServerFault(const absl::Status& status) {
  return absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnavailable(status);
}

LogLevel LevelOf(const Method& method, const absl::Status& status) {
  if (IsServerFault(status)) return LogLevel::kError;
  if (absl::IsResourceExhausted(status)) return LogLevel::kWarning;
  return status.ok() && method.reads() ? LogLevel::kDebug : LogLevel::kInfo;
}

}  // namespace

absl::Status Gate::Enter(const Method& method, Call& call) const {
  if (method.open) return absl::OkStatus();
  ASSIGN_OR_RETURN(call.caller,
                   tokens_ ? tokens_->Identify(call.Header("authorization")) : anyone_);
  if (call.caller->role >= method.role) return absl::OkStatus();
  return absl::PermissionDeniedError(fmt::format("{} needs the role {}, and the token has {}",
                                                 method.name, RoleName(method.role),
                                                 RoleName(call.caller->role)));
}

Outcome Gate::Leave(const Method& method, const Call& call, const absl::Status& status) const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - call.start;
  method.counts->Add(status.code(), elapsed);
  ++call.caller->usage->calls;
  call.caller->usage->call_seconds += elapsed.count();
  Outcome outcome{.code = status.code()};
  if (!status.ok()) {
    const absl::Status told = WithLimitFlags(status);
    outcome.message = Shortened(std::string(told.message()), kLongestError);
    outcome.faults = FaultsOf(told);
  }
  outcome.busy = IsBusy(status);
  const LogLevel level = LevelOf(method, status);
  if (!ShouldLog(level)) return outcome;

  outcome.request_id = RequestId(call);
  LogFields fields = {{"request_id", outcome.request_id},
                      {"method", method.name},
                      {"code", absl::StatusCodeToString(status.code())},
                      {"seconds", elapsed.count()},
                      {"peer", call.Peer()}};
  if (!call.caller->name.empty()) fields.emplace_back("who", call.caller->name);
  if (!call.subject.name.empty()) fields.emplace_back("model", call.subject.name);
  if (call.subject.number != 0) fields.emplace_back("version", call.subject.number);
  // The message of a caller's error may quote a cell.
  if (level >= LogLevel::kWarning) fields.emplace_back("error", outcome.message);
  Log(level, "call", fields);
  return outcome;
}

}  // namespace linserve::server
