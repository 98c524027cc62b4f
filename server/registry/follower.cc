#include "server/registry/follower.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "server/registry/alias_log.h"
#include "server/registry/catalog.h"

namespace linserve::server {
namespace {

constexpr std::chrono::seconds kPauseForMemory(2);
constexpr int kMostStepsBack = 1000;

// The models that have an alias in the store, or anything in the table.
absl::StatusOr<std::set<std::string>> EveryName(Transaction& transaction,
                                                const ServingTable& table) {
  ASSIGN_OR_RETURN(const auto aliased, AliasLog::OfEveryModel(transaction));
  std::set<std::string> names = table.Names();
  for (const auto& model : aliased) names.insert(model.first);
  return names;
}

// Gathers the versions that one model's aliases need.
struct AliasLoader {
  Transaction& transaction;
  const ServingTable& table;
  MemoryBudget& memory;
  const std::string& name;
  bool trust_memory;
  std::map<int64_t, absl::StatusOr<VersionPtr>> versions;

  absl::StatusOr<VersionPtr> Fetch(const VersionId& id) {
    if (VersionPtr resident = table.Find({name, id.number}, {}).version) {
      if (trust_memory) return resident;
      ASSIGN_OR_RETURN(const std::string digest, Catalog(transaction).FileDigest(id));
      if (digest == resident->digest) return resident;
    }
    MemoryBudget::Reservation room(memory, "loading the model");
    ASSIGN_OR_RETURN(const std::string file, ReadVersion(transaction, id, room));
    return DecodeVersion(id, file, room);
  }

  // Whether both sides of a target load. Only a fault of the store is an error.
  absl::StatusOr<bool> Load(const AliasTarget& target) {
    bool loaded = true;
    for (const int64_t number : target.Versions()) {
      if (!versions.contains(number)) versions.emplace(number, Fetch({name, number}));
      const absl::Status& status = versions.at(number).status();
      if (!status.ok() && UnloadableReason(status).empty()) return status;
      loaded = loaded && (status.ok() || number == target.shadow);
    }
    return loaded;
  }

  // The target itself if it loads, or if no earlier one does. Its callers are then told why.
  absl::StatusOr<AliasTarget> Servable(const std::string& alias, const AliasTarget& target) {
    ASSIGN_OR_RETURN(bool loaded, Load(target));
    if (loaded) return target;
    AliasLog log(transaction, name);
    ASSIGN_OR_RETURN(AliasMove move, log.Latest(alias));
    for (int step = 0; step < kMostStepsBack && move.previous != 0; ++step) {
      ASSIGN_OR_RETURN(move, log.At(move.previous));
      if (move.target.version == 0) break;
      ASSIGN_OR_RETURN(loaded, Load(move.target));
      if (loaded) return move.target.WithoutShadow();
    }
    return target;
  }
};

}  // namespace

absl::Status Follower::CatchUp() {
  const std::lock_guard lock(load_mutex_);
  // After a failure the database may be another one, so all is read again.
  const FeedPosition position = std::exchange(position_, {});
  return store_.Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(ChangeFeed::News news, ChangeFeed(transaction).Since(position));
    // After a restore or a failover, a number may stand for another model than the one in memory.
    const bool unbroken = news.names.has_value();
    ASSIGN_OR_RETURN(std::set<std::string> names,
                     news.names ? *std::move(news.names) : EveryName(transaction, table_));
    if (const auto now = std::chrono::steady_clock::now(); now >= next_try_) {
      names.merge(std::exchange(short_of_memory_, {}));
      next_try_ = now + kPauseForMemory;
    }
    for (const std::string& name : names) RETURN_IF_ERROR(Refresh(transaction, name, unbroken));
    position_ = news.end;
    return absl::OkStatus();
  });
}

absl::Status Follower::Refresh(Transaction& transaction, const std::string& name,
                               bool trust_memory) {
  ASSIGN_OR_RETURN(const Aliases stored, AliasLog(transaction, name).Current());
  AliasLoader loader{transaction, table_, memory_, name, trust_memory};
  Aliases served;
  ServingTable::Failures failures;
  for (const auto& [alias, target] : stored) {
    ASSIGN_OR_RETURN(served[alias], loader.Servable(alias, target));
    for (const int64_t number : target.Versions()) {
      if (loader.versions.at(number).ok()) continue;
      failures[number] = loader.versions.at(number).status();
      if (absl::IsResourceExhausted(failures[number])) short_of_memory_.insert(name);
    }
  }
  std::vector<int64_t> kept;
  if (trust_memory) {
    ASSIGN_OR_RETURN(kept, Catalog(transaction).Numbers(name));
  }
  std::vector<VersionPtr> loaded;
  for (const auto& entry : loader.versions) {
    if (entry.second.ok()) loaded.push_back(*entry.second);
  }
  table_.Replace(name, std::move(served), kept, loaded);
  table_.SetFailures(name, std::move(failures));
  if (short_of_memory_.contains(name)) table_.DropUnaliased();
  return absl::OkStatus();
}

}  // namespace linserve::server
