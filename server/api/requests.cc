#include "server/api/requests.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>

#include "core/data/spelling.h"

namespace linserve::server {

absl::StatusOr<VersionPtr> Resolve(Backend& backend, Call& call, std::string_view model,
                                   std::string_view routing_key) {
  ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(model));
  call.subject = {ref.name, ref.version};
  VersionPtr version = backend.registry.FindResident(ref, routing_key);
  if (!version) {
    RETURN_IF_ERROR(call.CheckMayWait());
    call.EndTurn();
    ASSIGN_OR_RETURN(version, backend.registry.Find(ref, routing_key));
  }
  if (!ref.digest.empty() && ref.digest != version->digest) {
    return absl::NotFoundError(fmt::format(
        "{}@{} is now another model than the one asked for, which this server no longer has",
        ref.name, ref.version));
  }
  call.subject.number = version->id.number;
  return version;
}

absl::StatusOr<VersionPtr> ResolveStable(Backend& backend, Call& call, std::string_view model) {
  ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(model));
  const AliasTarget target = backend.registry.AliasesOf(ref.name)[ref.alias];
  if (target.candidate == 0) return Resolve(backend, call, model);
  return Resolve(backend, call, fmt::format("{}@{}", ref.name, target.version));
}

absl::Status CheckSameModel(const std::string& first, const std::string& later) {
  if (later.empty() || later == first) return absl::OkStatus();
  return InvalidArgument("the stream began with the model '{}' and cannot change to '{}'", first,
                         later);
}

absl::Status NoRows() { return InvalidArgument("the table is empty: it has no rows"); }

void Describe(const Registry& registry, const Version& version, v1::ModelInfo* info) {
  info->set_name(version.id.name);
  info->set_version(version.id.number);
  info->set_digest(version.digest);
  Fill(registry.AliasesOf(version.id), info->mutable_aliases());
  EncodeModelInfo(version.model, version.provenance, info);
}

google::protobuf::RepeatedPtrField<v1::InputColumn> AlsoWanted(const Backend& backend,
                                                               const Version& version) {
  v1::Schema schema;
  EncodeInputs(backend.recorder.AlsoWanted(version), &schema);
  return schema.inputs();
}

absl::StatusOr<Publication> PlanPublication(const std::string& name,
                                            std::vector<std::string> aliases, bool no_promote) {
  constexpr size_t kMostAliases = 64;
  RETURN_IF_ERROR(CheckModelName(name));
  if (aliases.size() > kMostAliases) {
    return InvalidArgument("a request may move {} aliases, not {}", kMostAliases, aliases.size());
  }
  for (const std::string& alias : aliases) {
    RETURN_IF_ERROR(CheckAlias(alias));
    if (no_promote && alias == kDefaultAlias) {
      return InvalidArgument("no_promote contradicts the alias 'default'; give only one");
    }
  }
  if (!no_promote) aliases.emplace_back(kDefaultAlias);
  return Publication{name, std::move(aliases)};
}

absl::StatusOr<Author> AuthorOf(const Call& call, const std::string& reason) {
  constexpr size_t kLongestReason = 1000;
  if (reason.size() > kLongestReason || reason.find('\0') != reason.npos) {
    return InvalidArgument("a reason may have {} bytes, and no NUL", kLongestReason);
  }
  return Author{.who = call.caller->name,
                .reason = std::string(absl::StripAsciiWhitespace(reason))};
}

std::vector<std::string> WarnOfProtected(Registry& registry, const Publication& publication,
                                         v1::ModelInfo* info) {
  std::set<std::string> elsewhere(publication.aliases.begin(), publication.aliases.end());
  for (const std::string& alias : info->aliases()) elsewhere.erase(alias);
  if (elsewhere.empty()) return {};
  // The version is stored by now, so the reply must not fail.
  std::vector<std::string> stayed;
  std::ranges::set_intersection(elsewhere,
                                registry.ProtectedAliases(publication.name).value_or(elsewhere),
                                std::back_inserter(stayed));
  if (stayed.empty()) return {};
  v1::Warning& warning = *info->add_warnings();
  warning.set_reason(v1::WARNING_REASON_NOT_SERVED);
  warning.set_message(
      fmt::format("the new version is stored, but the alias {} is protected and stays; promote "
                  "{}@{} to move it",
                  QuotedList(stayed), info->name(), info->version()));
  return stayed;
}

absl::StatusOr<int64_t> VersionNumber(uint64_t number) {
  if (number > std::numeric_limits<int64_t>::max())
    return InvalidArgument("{} is too large for a version", number);
  return static_cast<int64_t>(number);
}

void EncodeTarget(const AliasTarget& target, v1::AliasTarget* message) {
  message->set_version(target.version);
  message->set_candidate_version(target.candidate);
  message->set_candidate_share(target.share);
  message->set_shadow_version(target.shadow);
}

void EncodeAliasChange(const Registry::AliasChange& change, const Registry::Moved& moved,
                       v1::AliasChange* message) {
  message->set_name(change.name);
  message->set_alias(change.alias);
  if (moved.before.version != 0) EncodeTarget(moved.before, message->mutable_previous());
  if (moved.after.version != 0) EncodeTarget(moved.after, message->mutable_target());
}

int64_t DefaultVersion(const Registry& registry, const std::string& name) {
  return registry.AliasesOf(name)[std::string(kDefaultAlias)].version;
}

}  // namespace linserve::server
