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

// One model's aliases and the history of their moves, within a transaction.
class AliasLog {
 public:
  AliasLog(Transaction& transaction, std::string name);

  static absl::StatusOr<std::map<std::string, Aliases>> OfEveryModel(Transaction& transaction);
  absl::StatusOr<Aliases> Current();
  // A move of step 0 and no target if the alias was never set.
  absl::StatusOr<AliasMove> Latest(const std::string& alias);
  absl::StatusOr<AliasMove> At(int64_t step);
  // Up to `count` moves before a step, newest first. An empty alias means all of them.
  absl::StatusOr<std::vector<AliasMove>> History(const std::string& alias, int64_t before,
                                                 int64_t count);

  // Does nothing if the alias is already there. An empty target removes the alias.
  absl::Status Move(const std::string& alias, const AliasTarget& target, MoveCause cause,
                    std::string_view evidence = {});
  // Undoes the last move that is not yet undone, passing over versions that have been deleted.
  absl::Status RollBack(const std::string& alias);
  // The versions that an alias points to, or would after one rollback.
  absl::StatusOr<std::set<int64_t>> NeededVersions();
  // Forgets the aliases and their history.
  absl::Status Clear();

 private:
  // The move that a rollback returns to, or one of step 0.
  absl::StatusOr<AliasMove> Before(const AliasMove& latest);
  absl::StatusOr<bool> IsServable(const AliasTarget& target);
  absl::Status Append(const std::string& alias, const AliasTarget& target, MoveCause cause,
                      int64_t previous, std::string_view evidence = {});

  Transaction& transaction_;
  std::string name_;
};

}  // namespace linserve::server
