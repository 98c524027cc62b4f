#include "server/registry/serving_table.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "server/log/log.h"

namespace linserve::server {
namespace {

// The most recent version stays even if it alone is too large, or every call would load it again.
constexpr size_t kAlwaysCached = 1;

}  // namespace

ServingTable::Match ServingTable::Find(const ModelRef& ref, std::string_view routing_key) const {
  const std::shared_lock lock(mutex_);
  Match match{ref.version};
  const auto entry = entries_.find(ref.name);
  if (entry == entries_.end()) return match;
  const auto& [aliases, versions] = entry->second;
  if (const auto alias = aliases.find(ref.alias); alias != aliases.end()) {
    match.number = alias->second.Route(ref.name, routing_key);
  }
  if (const auto resident = versions.find(match.number); resident != versions.end()) {
    resident->second.last_use.store(clock_, std::memory_order_relaxed);
    match.version = resident->second.version;
  }
  return match;
}

Aliases ServingTable::AliasesOf(const std::string& name) const {
  const std::shared_lock lock(mutex_);
  const auto entry = entries_.find(name);
  return entry == entries_.end() ? Aliases() : entry->second.aliases;
}

std::vector<int64_t> ServingTable::ShadowsOf(const VersionId& id) const {
  const std::shared_lock lock(mutex_);
  std::vector<int64_t> shadows;
  const auto entry = entries_.find(id.name);
  if (entry == entries_.end()) return shadows;
  for (const auto& [alias, target] : entry->second.aliases) {
    if (target.shadow == 0 || !target.Includes(id.number)) continue;
    if (std::ranges::count(shadows, target.shadow) == 0) shadows.push_back(target.shadow);
  }
  return shadows;
}

std::set<std::string> ServingTable::Names() const {
  const std::shared_lock lock(mutex_);
  std::set<std::string> names;
  for (const auto& entry : entries_) names.insert(entry.first);
  return names;
}

void ServingTable::SetFailures(const std::string& name, Failures failures) {
  Failures fresh = failures;
  {
    const std::unique_lock lock(mutex_);
    for (const auto& known : failures_[name]) fresh.erase(known.first);
    failures_.erase(name);
    if (!failures.empty()) failures_[name] = std::move(failures);
  }
  for (const auto& [number, status] : fresh) {
    Log(LogLevel::kError, "an aliased version does not load",
        {{"model", name}, {"version", number}, {"error", std::string(status.message())}});
  }
}

std::map<std::string_view, size_t> ServingTable::CountFailures() const {
  const std::shared_lock lock(mutex_);
  std::map<std::string_view, size_t> counts = {{"newer", 0}, {"damaged", 0}, {"memory", 0}};
  for (const auto& [name, failures] : failures_) {
    const auto entry = entries_.find(name);
    for (const auto& [number, status] : failures) {
      const bool loaded_since = entry != entries_.end() && entry->second.versions.contains(number);
      if (!loaded_since) ++counts[UnloadableReason(status)];
    }
  }
  return counts;
}

void ServingTable::DropUnaliased() {
  std::vector<VersionPtr> evicted;
  const std::unique_lock lock(mutex_);
  evicted = Evict(0, 0);
}

void ServingTable::Insert(const VersionPtr& version) {
  std::vector<VersionPtr> evicted;
  const std::unique_lock lock(mutex_);
  Admit(version);
  evicted = Evict(cache_bytes_, kAlwaysCached);
}

void ServingTable::Admit(const VersionPtr& version) {
  Resident& resident = entries_[version->id.name].versions[version->id.number];
  if (resident.version) return;
  resident.version = version;
  resident.last_use = clock_ + 1;
  clock_ += 2;
  resident_bytes_ += version->memory->bytes();
}

void ServingTable::SetAliases(const std::string& name, Aliases aliases) {
  const std::unique_lock lock(mutex_);
  entries_[name].aliases = std::move(aliases);
}

void ServingTable::Erase(const std::string& name, const std::vector<int64_t>& numbers) {
  std::vector<VersionPtr> erased;
  const std::unique_lock lock(mutex_);
  Entry& entry = entries_[name];
  for (const int64_t number : numbers) {
    const auto node = entry.versions.extract(number);
    if (node.empty()) continue;
    erased.push_back(node.mapped().version);
    resident_bytes_ -= erased.back()->memory->bytes();
  }
  if (entry.versions.empty() && entry.aliases.empty()) entries_.erase(name);
}

void ServingTable::Replace(const std::string& name, Aliases aliases,
                           const std::vector<int64_t>& kept,
                           const std::vector<VersionPtr>& loaded) {
  std::vector<VersionPtr> dropped;
  std::vector<VersionPtr> evicted;
  const std::unique_lock lock(mutex_);
  Entry& entry = entries_[name];
  entry.aliases = std::move(aliases);
  for (const auto& [number, resident] : entry.versions) {
    if (!std::ranges::binary_search(kept, number)) dropped.push_back(resident.version);
  }
  for (const VersionPtr& version : dropped) {
    entry.versions.erase(version->id.number);
    resident_bytes_ -= version->memory->bytes();
  }
  for (const VersionPtr& version : loaded) Admit(version);
  if (entry.versions.empty() && entry.aliases.empty()) entries_.erase(name);
  evicted = Evict(cache_bytes_, kAlwaysCached);
}

std::vector<VersionPtr> ServingTable::Evict(size_t cache_bytes, size_t least_kept) {
  if (resident_bytes_ <= cache_bytes) return {};
  std::vector<const Resident*> cached;
  size_t cached_bytes = 0;
  for (const auto& [name, entry] : entries_) {
    for (const auto& numbered : entry.versions) {
      const auto serves = [&](const auto& alias) { return alias.second.Needs(numbered.first); };
      if (std::ranges::any_of(entry.aliases, serves)) continue;
      cached.push_back(&numbered.second);
      cached_bytes += numbered.second.version->memory->bytes();
    }
  }
  std::ranges::sort(cached, {}, [](const Resident* resident) { return resident->last_use.load(); });
  std::vector<VersionPtr> evicted;
  for (size_t i = 0; i + least_kept < cached.size() && cached_bytes > cache_bytes; ++i) {
    const VersionPtr& version = evicted.emplace_back(cached[i]->version);
    cached_bytes -= version->memory->bytes();
    resident_bytes_ -= version->memory->bytes();
    entries_[version->id.name].versions.erase(version->id.number);
  }
  return evicted;
}

}  // namespace linserve::server
