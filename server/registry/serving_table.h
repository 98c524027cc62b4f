#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "server/registry/alias.h"
#include "server/registry/model_ref.h"
#include "server/registry/version.h"

namespace linserve::server {

// What predictions need, in memory: every alias, and the versions that have been loaded. Aliased
// versions stay. The others share `cache_bytes`, and the least recently used go first. No call here
// waits for the disk.
class ServingTable {
 public:
  explicit ServingTable(size_t cache_bytes) : cache_bytes_(cache_bytes) {}

  struct Match {
    int64_t number = 0;  // 0 if there is no such alias
    VersionPtr version;  // null if it is not in memory
  };
  Match Find(const ModelRef& ref, std::string_view routing_key) const;
  Aliases AliasesOf(const std::string& name) const;
  std::vector<int64_t> ShadowsOf(const VersionId& id) const;
  std::set<std::string> Names() const;

  // The versions that an alias should serve and that do not load, each with the cause.
  using Failures = std::map<int64_t, absl::Status>;
  // Logs those that are new.
  void SetFailures(const std::string& name, Failures failures);
  // Their number over all models, by UnloadableReason.
  std::map<std::string_view, size_t> CountFailures() const;

  void Insert(const VersionPtr& version);
  void SetAliases(const std::string& name, Aliases aliases);
  void Erase(const std::string& name, const std::vector<int64_t>& numbers);
  // In one step: sets a model's aliases, drops its versions but for the sorted numbers in `kept`,
  // and adds `loaded`.
  void Replace(const std::string& name, Aliases aliases, const std::vector<int64_t>& kept,
               const std::vector<VersionPtr>& loaded);
  // Empties the cache, to make room.
  void DropUnaliased();

 private:
  struct Resident {
    VersionPtr version;
    mutable std::atomic<uint64_t> last_use = 0;
  };
  struct Entry {
    Aliases aliases;
    std::map<int64_t, Resident> versions;
  };

  void Admit(const VersionPtr& version);
  // Returns what it evicted, so that the caller can free it outside the lock.
  std::vector<VersionPtr> Evict(size_t cache_bytes, size_t least_kept);

  const size_t cache_bytes_;
  mutable std::shared_mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, Failures> failures_;
  size_t resident_bytes_ = 0;
  uint64_t clock_ = 0;  // ticks with inserts, so that readers need not write to it
};

}  // namespace linserve::server
