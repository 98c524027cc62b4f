#include <set>

#include "server/api/disclosure.h"
#include "server/api/handlers.h"
#include "server/api/log_handlers.h"
#include "server/api/paging.h"
#include "server/api/requests.h"

namespace linserve::server::handlers {
namespace {

constexpr size_t kMostAliasEntries = 1000;

absl::StatusOr<AliasTarget> DecodeTarget(const v1::AliasTarget& message) {
  AliasTarget target{.share = message.candidate_share()};
  ASSIGN_OR_RETURN(target.version, VersionNumber(message.version()));
  ASSIGN_OR_RETURN(target.candidate, VersionNumber(message.candidate_version()));
  ASSIGN_OR_RETURN(target.shadow, VersionNumber(message.shadow_version()));
  if (target.version == 0) return InvalidArgument("the alias needs a version to point to");
  if (target.shadow != 0 && target.Includes(target.shadow)) {
    return InvalidArgument("version {} would serve, so it cannot be the shadow", target.shadow);
  }
  if (target.candidate == 0 && target.share == 0) return target;
  if (target.candidate == 0 || target.candidate == target.version) {
    return InvalidArgument("a split needs a candidate other than version {}", target.version);
  }
  if (target.share > 0 && target.share < 1) return target;
  return InvalidArgument("the candidate's share must be above 0 and below 1, not {}", target.share);
}

absl::Status CheckShadow(Registry& registry, const std::string& name, const AliasTarget& target) {
  if (target.shadow == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const VersionPtr shadow, registry.Find({name, target.shadow}));
  for (const int64_t number : target.WithoutShadow().Versions()) {
    ASSIGN_OR_RETURN(const VersionPtr served, registry.Find({name, number}));
    const Spec& spec = served->model.spec;
    if (spec.task == shadow->model.spec.task && spec.targets == shadow->model.spec.targets)
      continue;
    return InvalidArgument("version {} cannot shadow version {}, since its targets or task differ",
                           target.shadow, number);
  }
  return absl::OkStatus();
}

template <typename Request>
absl::StatusOr<Registry::AliasChange> ChangeAsked(Call& call, const Request& request) {
  RETURN_IF_ERROR(CheckModelName(request.name()));
  RETURN_IF_ERROR(CheckAlias(request.alias()));
  call.subject.name = request.name();
  ASSIGN_OR_RETURN(const Author author, AuthorOf(call, request.reason()));
  return Registry::AliasChange{.name = request.name(), .alias = request.alias(), .author = author};
}

// Checks which alias a request means, lets `move` change it, and reports the change.
template <typename Request, typename Move>
absl::Status ChangeAlias(Call& call, const Request& request, const Move& move,
                         v1::AliasChange* report) {
  ASSIGN_OR_RETURN(Registry::AliasChange change, ChangeAsked(call, request));
  if (request.has_expected_version()) {
    ASSIGN_OR_RETURN(change.expected, VersionNumber(request.expected_version()));
  }
  ASSIGN_OR_RETURN(const Registry::Moved moved, move(change));
  call.subject.number = moved.after.version;
  EncodeAliasChange(change, moved, report);
  return absl::OkStatus();
}

}  // namespace

absl::Status SetAlias(Backend& backend, Call& call, const v1::SetAliasRequest& request,
                      v1::SetAliasResponse* response) {
  ASSIGN_OR_RETURN(const AliasTarget target, DecodeTarget(request.target()));
  const auto set = [&](const auto& change) -> absl::StatusOr<Registry::Moved> {
    RETURN_IF_ERROR(CheckShadow(backend.registry, change.name, target));
    return backend.registry.SetAlias(change, target);
  };
  return ChangeAlias(call, request, set, response->mutable_change());
}

absl::Status RollbackAlias(Backend& backend, Call& call, const v1::RollbackAliasRequest& request,
                           v1::RollbackAliasResponse* response) {
  const auto roll_back = [&](const auto& change) { return backend.registry.RollBack(change); };
  return ChangeAlias(call, request, roll_back, response->mutable_change());
}

absl::Status DeleteAlias(Backend& backend, Call& call, const v1::DeleteAliasRequest& request,
                         v1::DeleteAliasResponse* response) {
  const auto remove = [&](const auto& change) { return backend.registry.SetAlias(change, {}); };
  return ChangeAlias(call, request, remove, response->mutable_change());
}

absl::Status ProtectAlias(Backend& backend, Call& call, const v1::ProtectAliasRequest& request,
                          v1::ProtectAliasResponse* response) {
  ASSIGN_OR_RETURN(const Registry::AliasChange change, ChangeAsked(call, request));
  ASSIGN_OR_RETURN(const Registry::Moved moved, backend.registry.Protect(change, !request.off()));
  v1::Alias& alias = *response->mutable_alias();
  alias.set_alias(change.alias);
  EncodeTarget(moved.after, alias.mutable_target());
  alias.set_is_protected(!request.off());
  return absl::OkStatus();
}

absl::Status ListAliases(Backend& backend, Call& call, const v1::ListAliasesRequest& request,
                         v1::ListAliasesResponse* response) {
  RETURN_IF_ERROR(CheckModelName(request.name()));
  RETURN_IF_ERROR(backend.registry.CheckExists(request.name()));
  ASSIGN_OR_RETURN(const PageToken token, PageToken::Parse(request.page_token()));
  const Aliases aliases = backend.registry.AliasesOf(request.name());
  ASSIGN_OR_RETURN(const std::set<std::string> guarded,
                   backend.registry.ProtectedAliases(request.name()));
  auto next = aliases.lower_bound(token.name);
  for (size_t room = PageSize(request.page_size(), kMostAliasEntries);
       room > 0 && next != aliases.end(); --room, ++next) {
    v1::Alias* entry = response->add_aliases();
    entry->set_alias(next->first);
    entry->set_is_protected(guarded.contains(next->first));
    EncodeTarget(next->second, entry->mutable_target());
    if (next->second.shadow == 0 || !SeesRows(call.caller->role)) continue;
    backend.recorder.Flush().IgnoreError();
    ASSIGN_OR_RETURN(*entry->mutable_shadow(), StoredShadow(backend, request.name(), next->second));
  }
  if (next != aliases.end()) response->set_next_page_token(PageToken{next->first}.ToString());
  return absl::OkStatus();
}

absl::Status ListAliasMoves(Backend& backend, Call& /*call*/,
                            const v1::ListAliasMovesRequest& request,
                            v1::ListAliasMovesResponse* response) {
  RETURN_IF_ERROR(CheckModelName(request.name()));
  if (!request.alias().empty()) RETURN_IF_ERROR(CheckAlias(request.alias()));
  ASSIGN_OR_RETURN(const PageToken token, PageToken::Parse(request.page_token(), request.name()));
  const size_t count = PageSize(request.page_size(), kMostAliasEntries);
  HistoryQuery query{.alias = request.alias(),
                     .all_changes = request.all_changes(),
                     .count = static_cast<int64_t>(count) + 1};
  if (token.position != 0) query.before = token.position;
  ASSIGN_OR_RETURN(std::vector<AliasMove> moves, backend.registry.History(request.name(), query));
  if (moves.size() > count) {
    moves.pop_back();
    response->set_next_page_token(PageToken{request.name(), 0, moves.back().step}.ToString());
  }
  for (const AliasMove& move : moves) {
    v1::AliasMove* entry = response->add_moves();
    EncodeTime(move.micros, entry->mutable_move_time());
    entry->set_alias(move.alias);
    if (move.target.version != 0) EncodeTarget(move.target, entry->mutable_target());
    entry->set_cause(static_cast<v1::MoveCause>(move.cause));
    entry->set_who(move.author.who);
    entry->set_reason(move.author.reason);
    if (!move.evidence.empty() && !entry->mutable_evidence()->ParseFromString(move.evidence))
      entry->clear_evidence();
  }
  return absl::OkStatus();
}

}  // namespace linserve::server::handlers
