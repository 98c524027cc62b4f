#include "server/registry/follower.h"

#include <set>
#include <utility>

#include "server/registry/alias_log.h"
#include "server/registry/catalog.h"

namespace linserve::server {
namespace {

std::set<int64_t> AliasedNumbers(const Aliases& aliases) {
  std::set<int64_t> numbers;
  for (const auto& [alias, target] : aliases) numbers.insert({target.version, target.candidate});
  numbers.erase(0);
  return numbers;
}

// The models that have an alias in the store, or anything in the table.
absl::StatusOr<std::set<std::string>> EveryName(Transaction& transaction,
                                                const ServingTable& table) {
  ASSIGN_OR_RETURN(const auto aliased, AliasLog::OfEveryModel(transaction));
  std::set<std::string> names = table.Names();
  for (const auto& model : aliased) names.insert(model.first);
  return names;
}

}  // namespace

absl::Status Follower::CatchUp() {
  const std::lock_guard lock(load_mutex_);
  // After a failure the database may be another one, so all is read again.
  const FeedPosition position = std::exchange(position_, {});
  return store_.Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(ChangeFeed::News news, ChangeFeed(transaction).Since(position));
    // After a restore or a failover, a number may stand for another model than the one in memory.
    const bool unbroken = news.names.has_value();
    ASSIGN_OR_RETURN(const std::set<std::string> names,
                     news.names ? *std::move(news.names) : EveryName(transaction, table_));
    for (const std::string& name : names) RETURN_IF_ERROR(Refresh(transaction, name, unbroken));
    position_ = news.end;
    return absl::OkStatus();
  });
}

absl::Status Follower::Refresh(Transaction& transaction, const std::string& name,
                               bool trust_memory) {
  Catalog catalog(transaction);
  ASSIGN_OR_RETURN(Aliases aliases, AliasLog(transaction, name).Current());
  std::vector<int64_t> kept;
  if (trust_memory) {
    ASSIGN_OR_RETURN(kept, catalog.Numbers(name));
  }
  std::vector<VersionPtr> loaded;
  for (const int64_t number : AliasedNumbers(aliases)) {
    if (trust_memory && table_.Find({name, number}, {}).version) continue;
    const absl::StatusOr<std::string> file = catalog.File({name, number});
    if (!file.ok() && !absl::IsNotFound(file.status())) return file.status();
    // A version that does not load must not hold up the others. Its callers are told why.
    const absl::StatusOr<VersionPtr> version =
        file.ok() ? DecodeVersion({name, number}, *file) : file.status();
    if (version.ok()) loaded.push_back(*version);
  }
  table_.Replace(name, std::move(aliases), kept, loaded);
  return absl::OkStatus();
}

}  // namespace linserve::server
