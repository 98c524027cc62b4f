#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "linserve/v1/model.pb.h"
#include "linserve/v1/rollout.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"
#include "server/codec/repeated.h"
#include "server/codec/rows_codec.h"
#include "server/codec/table_codec.h"

namespace linserve::server {

// Steps that the handlers of several calls share.

// The version that NAME, NAME@3 or NAME@alias means. It becomes the call's subject.
absl::StatusOr<VersionPtr> Resolve(Backend& backend, Call& call, std::string_view model,
                                   std::string_view routing_key = {});

// The same, except that a split alias always means the version that is not its candidate.
absl::StatusOr<VersionPtr> ResolveStable(Backend& backend, Call& call, std::string_view model);

// Refuses a later message of a stream that names another model than the first did.
absl::Status CheckSameModel(const std::string& first, const std::string& later);

// The rows of a request's `table` or `rows`, which must outlive them.
template <typename Request>
absl::StatusOr<Table> DecodeData(const Request& request, const ServerLimits& limits,
                                 size_t first_row = 0, const Schema* needed = nullptr,
                                 const LentArrays& lent = {}) {
  if (request.has_file()) {
    return InvalidArgument("a file needs a stream, and must begin in the stream's first message");
  }
  if constexpr (requires { request.has_logged(); }) {
    if (request.has_logged())
      return InvalidArgument("only a call's first message can name the log");
  }
  if (request.has_rows()) return DecodeRows(request.rows(), limits.table, first_row, needed);
  return DecodeTable(request.table(), limits.table, first_row, needed, lent);
}

absl::Status NoRows();

void Describe(const Registry& registry, const Version& version, v1::ModelInfo* info);

// ModelInfo's `also_wanted`.
google::protobuf::RepeatedPtrField<v1::InputColumn> AlsoWanted(const Backend& backend,
                                                               const Version& version);

// The caller, with the reason that it gives for a change.
absl::StatusOr<Author> AuthorOf(const Call& call, const std::string& reason);

// Checks the name and aliases that a request asks for its new version.
absl::StatusOr<Publication> PlanPublication(const std::string& name,
                                            std::vector<std::string> aliases, bool no_promote);

// The aliases that did not move to a new version because they are protected. If there are any,
// `info` gets a warning.
std::vector<std::string> WarnOfProtected(Registry& registry, const Publication& publication,
                                         v1::ModelInfo* info);

absl::StatusOr<int64_t> VersionNumber(uint64_t number);
void EncodeTarget(const AliasTarget& target, v1::AliasTarget* message);
void EncodeAliasChange(const Registry::AliasChange& change, const Registry::Moved& moved,
                       v1::AliasChange* message);

// The version that a bare name serves, or 0. Under a split, the one that is not the candidate.
int64_t DefaultVersion(const Registry& registry, const std::string& name);

// Adds a column to those that DecodeData reads, unless it is among them.
inline void AddNeeded(const std::string& name, Schema& needed) {
  if (std::ranges::count(needed, name, &InputColumn::name) == 0) needed.push_back({name});
}

}  // namespace linserve::server
