#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "linserve/v1/registry.pb.h"
#include "server/codec/model_file.h"
#include "server/registry/serving_table.h"
#include "server/registry/store.h"

namespace linserve::server {

class AliasLog;
class Follower;
class PeriodicTask;

// How a new version enters the registry.
struct Publication {
  std::string name;
  std::vector<std::string> aliases;  // to move to it
  MoveCause cause = MoveCause::kTrain;
  RequestKey request;
  Author author;
};

// Named, versioned models. A change is durable, and visible to readers, before its call returns.
// Other servers on a shared store see it a moment later. Safe to share between threads. Names and
// aliases must have been checked.
class Registry {
 public:
  // Loads every aliased version that it can, and others on first use. They count against `memory`,
  // which must outlive them.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(
      std::unique_ptr<Store> store, size_t cache_bytes,
      MemoryBudget& memory = MemoryBudget::Unlimited());
  ~Registry();

  // For what is kept beside the versions and changes none of them.
  Store& store() const { return *store_; }

  // Never waits. Fails while a change is known to have no chance.
  absl::Status CheckReachable() const { return store_->CheckReachable(); }

  // Never waits. How many aliased versions do not load, by UnloadableReason.
  std::map<std::string_view, size_t> CountUnloadable() const { return table_.CountFailures(); }

  // Never waits. Null where Find would have to read the store, or would fail.
  VersionPtr FindResident(const ModelRef& ref, std::string_view routing_key = {}) const;
  absl::StatusOr<VersionPtr> Find(const ModelRef& ref, std::string_view routing_key = {});
  // The version that the same request made before, or null.
  absl::StatusOr<VersionPtr> FindMadeBy(const RequestKey& request);
  absl::Status CheckExists(const std::string& name) { return List(name, {}, 1).status(); }
  absl::StatusOr<std::string> ReadFile(const VersionId& id);
  // Up to `count` versions that follow `after`, of one model or, without a name, of all.
  absl::StatusOr<std::vector<v1::ModelListing>> List(const std::string& name,
                                                     const VersionId& after, size_t count);

  // Stores a new version and moves its aliases, except protected ones, in one step. A repeated
  // request changes nothing and gets the version that it first made.
  absl::StatusOr<VersionPtr> Add(StoredModel stored, const Publication& publication);
  // Refuses a version under an alias unless forced. The alias then goes too or, if it was split,
  // keeps its other side.
  absl::Status Delete(const VersionId& id, bool force, const Author& author = {});
  // Returns the numbers of the versions that it deleted.
  absl::StatusOr<std::vector<int64_t>> DeleteAll(const std::string& name,
                                                 const Author& author = {});

  struct Pruned {
    std::vector<int64_t> deleted;
    std::vector<int64_t> needed;  // old, but an alias or its next rollback needs them
  };
  // Deletes a model's versions but for the `keep` newest and those that are needed, in one step.
  absl::StatusOr<Pruned> Prune(const std::string& name, size_t keep, bool dry_run,
                               const Author& author = {});

  Aliases AliasesOf(const std::string& name) const { return table_.AliasesOf(name); }
  std::vector<std::string> AliasesOf(const VersionId& id) const;
  // Never waits. The shadows of the aliases that serve a version, each once.
  std::vector<int64_t> ShadowsOf(const VersionId& id) const { return table_.ShadowsOf(id); }

  // An alias to change. With `expected`, the change is kAborted unless the alias points to that
  // version now, or with 0 unless it does not exist.
  struct AliasChange {
    std::string name;
    std::string alias;
    std::optional<int64_t> expected;
    Author author;
  };
  struct Moved {
    AliasTarget before;
    AliasTarget after;
  };
  // An empty target removes the alias. `evidence` goes into the history with the move.
  absl::StatusOr<Moved> SetAlias(const AliasChange& change, const AliasTarget& target,
                                 std::string_view evidence = {});
  absl::StatusOr<Moved> RollBack(const AliasChange& change);
  absl::StatusOr<Moved> Protect(const AliasChange& change, bool on);
  absl::StatusOr<std::set<std::string>> ProtectedAliases(const std::string& name);
  // Newest first. With all changes, it outlives the model.
  absl::StatusOr<std::vector<AliasMove>> History(const std::string& name,
                                                 const HistoryQuery& query);

 private:
  enum class Writing { kAdding, kDeleting };

  Registry(std::unique_ptr<Store> store, size_t cache_bytes, MemoryBudget& memory);

  // Takes in other servers' changes, if there can be any.
  absl::Status CatchUp();
  absl::StatusOr<VersionPtr> Load(const VersionId& id);
  absl::StatusOr<VersionPtr> ReadAndDecode(const VersionId& id);
  // For a store that is not shared. A version that fails is tried again by each call for it.
  void LoadAliased(const std::string& name);
  // Commits `work` on one model, runs `committed`, and then publishes the model's aliases.
  absl::Status Change(
      const std::string& name, Writing writing, const Store::Work& work,
      const std::function<void()>& committed = [] {});
  using AliasWork = std::function<absl::Status(Transaction&, AliasLog&)>;
  absl::StatusOr<Moved> ChangeAlias(const AliasChange& change, const AliasWork& work);
  void Unload(const std::string& name, const std::vector<int64_t>& numbers);

  const std::unique_ptr<Store> store_;
  MemoryBudget& memory_;
  ServingTable table_;
  std::mutex change_mutex_;  // publishes changes in the order of their commits
  std::mutex load_mutex_;    // keeps a load from bringing back what is being deleted
  // Null unless the store is shared.
  std::unique_ptr<Follower> follower_;  // used under change_mutex_
  std::unique_ptr<PeriodicTask> following_;
};

// Fails with kAborted where the change expects another version than `current`.
absl::Status CheckExpected(const Registry::AliasChange& change, const AliasTarget& current);

}  // namespace linserve::server
