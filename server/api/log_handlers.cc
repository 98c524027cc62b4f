#include "server/api/log_handlers.h"

#include <set>
#include <utility>

#include "core/data/spelling.h"
#include "server/api/paging.h"
#include "server/api/requests.h"
#include "server/live/log_listing.h"
#include "server/live/log_writer.h"
#include "server/live/logged_rows.h"
#include "server/registry/alias_log.h"

namespace linserve::server::handlers {
namespace {

constexpr double kMostKeptDays = 36'500;
constexpr uint64_t kLeastLogBytes = 4096;
constexpr uint64_t kMostLogBytes = uint64_t{1} << 40;
constexpr size_t kLongestIdColumn = 1000;
constexpr int kMostForgottenIds = 10'000;
// A block with its cells as text.
constexpr Effort kEffortOfAPage = {.seconds = 0.02, .bytes = size_t{16} << 20};

absl::Status ApplySettings(const v1::LogSettings& settings, LogState& state) {
  if (!settings.id_column().empty()) state.id_column = settings.id_column();
  if (state.id_column.empty()) {
    return InvalidArgument("a log needs the name of the column that identifies each row");
  }
  if (state.id_column.size() > kLongestIdColumn ||
      state.id_column.find('\0') != std::string::npos) {
    return InvalidArgument("the id column's name may have {} bytes, and no NUL", kLongestIdColumn);
  }
  if (settings.has_keep_days()) state.keep_days = settings.keep_days();
  if (!(state.keep_days > 0 && state.keep_days <= kMostKeptDays)) {
    return InvalidArgument("keep_days must be above 0 and at most {}, not {}", kMostKeptDays,
                           state.keep_days);
  }
  if (settings.has_max_bytes()) {
    if (settings.max_bytes() < kLeastLogBytes || settings.max_bytes() > kMostLogBytes) {
      return InvalidArgument("max_bytes must be from {} to {}, not {}", kLeastLogBytes,
                             kMostLogBytes, settings.max_bytes());
    }
    state.max_bytes = static_cast<int64_t>(settings.max_bytes());
  }
  state.stopped = 0;
  return absl::OkStatus();
}

absl::StatusOr<std::set<std::string>> IdsToForget(const v1::LoggedIds& message) {
  if (message.ids().empty() || message.ids_size() > kMostForgottenIds) {
    return InvalidArgument("a call may forget from 1 to {} ids, not {}", kMostForgottenIds,
                           message.ids_size());
  }
  std::set<std::string> ids;
  for (const std::string& id : message.ids()) {
    if (IsBlank(id)) return InvalidArgument("an id to forget is empty");
    ids.emplace(Trimmed(id));
  }
  return ids;
}

// Returns the number of rows that it erased.
absl::StatusOr<int64_t> ApplyLogChange(const v1::SetLogRequest& request, LogWriter& writer,
                                       AliasLog& history) {
  switch (request.change_case()) {
    case v1::SetLogRequest::kStart:
      RETURN_IF_ERROR(ApplySettings(request.start(), writer.state));
      RETURN_IF_ERROR(history.Note(0, MoveCause::kStartLog));
      RETURN_IF_ERROR(writer.Trim());
      return 0;
    case v1::SetLogRequest::kForget: {
      ASSIGN_OR_RETURN(const std::set<std::string> ids, IdsToForget(request.forget()));
      RETURN_IF_ERROR(history.Note(0, MoveCause::kForget));
      return writer.Forget(ids);
    }
    default:
      RETURN_IF_ERROR(
          history.Note(0, request.erase() ? MoveCause::kEraseLog : MoveCause::kStopLog));
      if (request.erase()) return writer.Erase();
      if (writer.state.stopped == 0) writer.state.stopped = NowMicros();
      return 0;
  }
}

// A reply shows all that this server predicted before the call, unless the store refuses it.
absl::Status BeginLogCall(Backend& backend, Call& call, const std::string& name) {
  RETURN_IF_ERROR(CheckModelName(name));
  call.subject.name = name;
  RETURN_IF_ERROR(backend.registry.CheckExists(name));
  backend.recorder.Flush().IgnoreError();
  return absl::OkStatus();
}

}  // namespace

absl::Status SetLog(Backend& backend, Call& call, const v1::SetLogRequest& request,
                    v1::SetLogResponse* response) {
  const std::string& name = request.name();
  RETURN_IF_ERROR(BeginLogCall(backend, call, name));
  if (!request.has_start() && !request.has_forget() && !request.stop() && !request.erase())
    return InvalidArgument("give one of start, stop, forget and erase");
  ASSIGN_OR_RETURN(const Author author, AuthorOf(call, request.reason()));
  Store& store = backend.registry.store();
  RETURN_IF_ERROR(store.WriteToFree([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(const auto versions, Catalog(transaction).List(name, {}, 1));
    if (versions.empty()) return NoSuchModel(name);
    PredictionLog log(transaction, name);
    ASSIGN_OR_RETURN(const std::optional<LogState> known, log.Find());
    if (!known && request.has_start()) RETURN_IF_ERROR(log.Save({}));
    return LogWriter::Change(transaction, name, [&](LogWriter& writer) -> absl::Status {
      AliasLog history(transaction, name, author);
      ASSIGN_OR_RETURN(const int64_t erased, ApplyLogChange(request, writer, history));
      response->set_erased_rows(erased);
      return absl::OkStatus();
    });
  }));
  RETURN_IF_ERROR(backend.recorder.Refresh());
  if (request.has_forget() || request.erase()) RETURN_IF_ERROR(store.Scrub());
  ASSIGN_OR_RETURN(v1::GetLogResponse now, StoredLog(backend, name));
  response->mutable_log()->Swap(now.mutable_log());
  return absl::OkStatus();
}

absl::Status GetLog(Backend& backend, Call& call, const v1::GetLogRequest& request,
                    v1::GetLogResponse* response) {
  RETURN_IF_ERROR(BeginLogCall(backend, call, request.name()));
  ASSIGN_OR_RETURN(*response, StoredLog(backend, request.name()));
  return absl::OkStatus();
}

absl::Status ListLoggedRows(Backend& backend, Call& call, const v1::ListLoggedRowsRequest& request,
                            v1::ListLoggedRowsResponse* response) {
  const std::string& name = request.name();
  ASSIGN_OR_RETURN(const PageToken token, PageToken::Parse(request.page_token(), name));
  if (request.page_token().empty()) RETURN_IF_ERROR(BeginLogCall(backend, call, name));
  ASSIGN_OR_RETURN(const TimeRange range, DecodeRange(request.range()));
  RETURN_IF_ERROR(call.Claim(kEffortOfAPage));
  call.EndTurn();
  ListingPlace place{.columns = token.version, .block = token.position};
  RETURN_IF_ERROR(backend.registry.store().Read([&](Transaction& transaction) {
    PredictionLog log(transaction, name);
    return ListRows(log, range, place, *response);
  }));
  if (place.block != 0)
    response->set_next_page_token(PageToken{name, place.columns, place.block}.ToString());
  return absl::OkStatus();
}

absl::StatusOr<v1::GetLogResponse> StoredLog(Backend& backend, const std::string& name) {
  v1::GetLogResponse response;
  RETURN_IF_ERROR(backend.registry.store().Read([&](Transaction& transaction) -> absl::Status {
    PredictionLog log(transaction, name);
    ASSIGN_OR_RETURN(std::optional<LogState> state, log.Find());
    if (!state) return absl::OkStatus();
    state->dropped += backend.recorder.UnsavedDrops(name);
    return DescribeLog(log, *state, *response.mutable_log());
  }));
  return response;
}

absl::StatusOr<v1::ShadowReport> StoredShadow(Backend& backend, const std::string& name,
                                              const AliasTarget& target) {
  ShadowCounts counts;
  RETURN_IF_ERROR(backend.registry.store().Read([&](Transaction& transaction) -> absl::Status {
    for (const int64_t served : target.WithoutShadow().Versions()) {
      ASSIGN_OR_RETURN(const ShadowCounts own,
                       ReadShadowCounts(transaction, {{name, served}, target.shadow}));
      counts.Add(own);
    }
    return absl::OkStatus();
  }));
  v1::ShadowReport report;
  report.set_rows(counts.scored);
  report.set_disagreements(counts.disagreements);
  if (counts.scored > 0) report.set_mean_distance(counts.distances / counts.scored);
  report.set_max_distance(counts.farthest);
  report.set_skipped_rows(counts.skipped);
  report.set_failed_rows(counts.failed);
  return report;
}

}  // namespace linserve::server::handlers
