#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/registry/alias.h"
#include "server/registry/store.h"

namespace linserve::server {

// One model's aliases and the history of its changes, within a transaction. No entry of the history
// is ever changed or removed.
class AliasLog {
 public:
  AliasLog(Transaction& transaction, std::string name, Author author = {});

  static absl::StatusOr<std::map<std::string, Aliases>> OfEveryModel(Transaction& transaction);
  absl::StatusOr<Aliases> Current();
  // A move of step 0 and no target if the alias was never set.
  absl::StatusOr<AliasMove> Latest(const std::string& alias);
  absl::StatusOr<AliasMove> At(int64_t step);
  // Newest first.
  absl::StatusOr<std::vector<AliasMove>> History(const HistoryQuery& query);
  absl::StatusOr<std::set<std::string>> Protected();

  absl::Status Protect(const std::string& alias, bool on);
  // Records that a version was stored or deleted or, with version 0, that the log was changed.
  absl::Status Note(int64_t version, MoveCause cause);
  // Does nothing if the alias is already there. An empty target removes the alias. A protected
  // alias takes only a setting or a rollback, and only with evidence or a reason.
  absl::Status Move(const std::string& alias, const AliasTarget& target, MoveCause cause,
                    std::string_view evidence = {});
  // Undoes the last move that is not yet undone, passing over versions that have been deleted and
  // moves that changed only the shadow. It ends any shadow.
  absl::Status RollBack(const std::string& alias);
  // The versions that an alias points to, or would after one rollback.
  absl::StatusOr<std::set<int64_t>> NeededVersions();
  // Removes every alias, so that no rollback leads from a later model of this name to this one.
  absl::Status RemoveAll();
  absl::Status NoSuchAlias(const std::string& alias);

 private:
  // The move that a rollback returns to, or one of step 0.
  absl::StatusOr<AliasMove> Before(const AliasMove& latest);
  absl::StatusOr<bool> IsServable(const AliasTarget& target);
  absl::Status CheckMayMove(const AliasMove& move);
  absl::Status Apply(const AliasMove& move);
  // Adds an entry to the history, and returns its step.
  absl::StatusOr<int64_t> Append(const AliasMove& entry);

  Transaction& transaction_;
  std::string name_;
  Author author_;
};

}  // namespace linserve::server
