#include "server/registry/registry.h"

#include <set>
#include <utility>

#include "server/codec/repeated.h"
#include "server/registry/alias_log.h"
#include "server/registry/catalog.h"
#include "server/registry/follower.h"
#include "server/registry/periodic_task.h"
#include "server/registry/prediction_log.h"
#include "server/resources/busy.h"

namespace linserve::server {
namespace {

constexpr std::chrono::milliseconds kFollowingPause(200);

std::string EncodeListing(const StoredModel& stored, std::string_view file) {
  v1::ModelListing listing;
  listing.set_digest(ModelFileDigest(file));
  EncodeTime(stored.provenance.create_micros, listing.mutable_create_time());
  listing.set_task(static_cast<v1::Task>(stored.model.spec.task));
  Fill(stored.model.spec.targets, listing.mutable_targets());
  listing.set_rows(stored.model.summary.rows);
  EncodeValidationFigure(stored.model.summary, &listing);
  return listing.SerializeAsString();
}

absl::Status RequireVersion(Catalog& catalog, const VersionId& id) {
  ASSIGN_OR_RETURN(const bool exists, catalog.Has(id));
  if (exists) return absl::OkStatus();
  return catalog.NotFound(id.name, fmt::format("version {}", id.number));
}

absl::Status ReleaseAliases(AliasLog& log, const VersionId& id, bool force) {
  ASSIGN_OR_RETURN(const Aliases aliases, log.Current());
  for (const auto& [alias, target] : aliases) {
    if (!target.Needs(id.number)) continue;
    const bool served = target.Includes(id.number);
    if (!force) {
      return absl::FailedPreconditionError(
          fmt::format("{}@{} is {} the alias '{}'; move the alias first, or force the deletion",
                      id.name, id.number, served ? "served by" : "the shadow of", alias));
    }
    const int64_t other_side = target.version == id.number ? target.candidate : target.version;
    RETURN_IF_ERROR(log.Move(alias, served ? AliasTarget{other_side} : target.WithoutShadow(),
                             MoveCause::kDelete));
  }
  return absl::OkStatus();
}

// No alias may point to these versions, unless they are the model's last.
absl::Status RemoveVersions(Transaction& transaction, AliasLog& log, const std::string& name,
                            const std::vector<int64_t>& numbers, MoveCause cause) {
  Catalog catalog(transaction);
  for (const int64_t number : numbers) RETURN_IF_ERROR(catalog.Remove({name, number}));
  ASSIGN_OR_RETURN(const auto rest, catalog.List(name, {}, 1));
  if (rest.empty()) {
    RETURN_IF_ERROR(log.RemoveAll());
    RETURN_IF_ERROR(PredictionLog(transaction, name).Remove());
  }
  for (const int64_t number : numbers) RETURN_IF_ERROR(log.Note(number, cause));
  return absl::OkStatus();
}

absl::Status Publish(AliasLog log, int64_t number, const Publication& publication) {
  ASSIGN_OR_RETURN(const std::set<std::string> staying, log.Protected());
  std::vector<std::string> moving = publication.aliases;
  std::erase_if(moving, [&](const std::string& alias) { return staying.contains(alias); });
  for (const std::string& alias : moving) {
    RETURN_IF_ERROR(log.Move(alias, {number}, publication.cause));
  }
  return moving.empty() ? log.Note(number, publication.cause) : absl::OkStatus();
}

absl::StatusOr<Registry::Pruned> PlanPruning(Transaction& transaction, const std::string& name,
                                             size_t keep) {
  Catalog catalog(transaction);
  ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, catalog.Numbers(name));
  if (numbers.empty()) return catalog.NotFound(name, "");
  ASSIGN_OR_RETURN(const std::set<int64_t> needed, AliasLog(transaction, name).NeededVersions());
  Registry::Pruned plan;
  for (size_t i = 0; i + keep < numbers.size(); ++i)
    (needed.contains(numbers[i]) ? plan.needed : plan.deleted).push_back(numbers[i]);
  return plan;
}

}  // namespace

absl::Status CheckExpected(const Registry::AliasChange& change, const AliasTarget& current) {
  if (!change.expected || *change.expected == current.version) return absl::OkStatus();
  const auto place = [](int64_t version) {
    return version == 0 ? std::string("no version") : fmt::format("version {}", version);
  };
  return absl::AbortedError(fmt::format("{}@{} points to {}, but {} was expected", change.name,
                                        change.alias, place(current.version),
                                        place(*change.expected)));
}

Registry::Registry(std::unique_ptr<Store> store, size_t cache_bytes, MemoryBudget& memory)
    : store_(std::move(store)), memory_(memory), table_(cache_bytes) {}

Registry::~Registry() = default;

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(std::unique_ptr<Store> store,
                                                         size_t cache_bytes, MemoryBudget& memory) {
  std::unique_ptr<Registry> registry(new Registry(std::move(store), cache_bytes, memory));
  if (Registry& self = *registry; self.store_->shared()) {
    self.follower_ =
        std::make_unique<Follower>(*self.store_, self.table_, memory, self.load_mutex_);
    RETURN_IF_ERROR(self.CatchUp());
    self.following_ = std::make_unique<PeriodicTask>(
        kFollowingPause, PeriodicTask::Messages{"serving from memory only", "up to date again"},
        [&self] { return self.CatchUp(); });
    return registry;
  }
  RETURN_IF_ERROR(registry->store_->Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(auto models, AliasLog::OfEveryModel(transaction));
    for (auto& [name, aliases] : models) registry->table_.SetAliases(name, std::move(aliases));
    return absl::OkStatus();
  }));
  for (const std::string& name : registry->table_.Names()) registry->LoadAliased(name);
  return registry;
}

void Registry::LoadAliased(const std::string& name) {
  ServingTable::Failures failures;
  for (const auto& [alias, target] : table_.AliasesOf(name)) {
    for (const int64_t number : target.Versions()) {
      if (failures.contains(number) || FindResident({name, number})) continue;
      const absl::Status status = Load({name, number}).status();
      if (!UnloadableReason(status).empty()) failures[number] = status;
    }
  }
  table_.SetFailures(name, std::move(failures));
}

absl::Status Registry::CatchUp() {
  if (!follower_) return absl::OkStatus();
  const std::lock_guard lock(change_mutex_);
  return follower_->CatchUp();
}

VersionPtr Registry::FindResident(const ModelRef& ref, std::string_view routing_key) const {
  return table_.Find(ref, routing_key).version;
}

absl::StatusOr<VersionPtr> Registry::Find(const ModelRef& ref, std::string_view routing_key) {
  std::unique_lock steady(change_mutex_, std::defer_lock);
  while (true) {
    const ServingTable::Match match = table_.Find(ref, routing_key);
    if (match.version) return match.version;
    if (match.number != 0) {
      absl::StatusOr<VersionPtr> version = Load({ref.name, match.number});
      if (!absl::IsNotFound(version.status()) || ref.alias.empty() || steady.owns_lock()) {
        return version;
      }
    } else if (!follower_ || steady.owns_lock()) {
      break;
    }
    // Since we looked, the alias moved on and its version was deleted, or another server made the
    // alias. Look again between changes.
    steady.lock();
    if (follower_) RETURN_IF_ERROR(follower_->CatchUp());
  }
  return store_->Read([&](Transaction& transaction) {
    return Catalog(transaction).NotFound(ref.name, fmt::format("alias '{}'", ref.alias));
  });
}

absl::StatusOr<VersionPtr> Registry::Load(const VersionId& id) {
  const std::lock_guard lock(load_mutex_);
  if (VersionPtr loaded = FindResident({id.name, id.number})) return loaded;
  absl::StatusOr<VersionPtr> version = ReadAndDecode(id);
  if (IsBusy(version.status())) {
    table_.DropUnaliased();
    version = ReadAndDecode(id);
  }
  if (version.ok()) table_.Insert(*version);
  return version;
}

absl::StatusOr<VersionPtr> Registry::ReadAndDecode(const VersionId& id) {
  MemoryBudget::Reservation room(memory_, "loading the model");
  std::string file;
  RETURN_IF_ERROR(store_->Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(file, ReadVersion(transaction, id, room));
    return absl::OkStatus();
  }));
  return DecodeVersion(id, file, room);
}

absl::StatusOr<VersionPtr> Registry::FindMadeBy(const RequestKey& request) {
  if (request.id.empty()) return nullptr;
  std::optional<VersionId> made;
  {
    // A retry must not be answered before the first request's aliases are published.
    const std::lock_guard lock(change_mutex_);
    RETURN_IF_ERROR(store_->Read([&](Transaction& transaction) -> absl::Status {
      ASSIGN_OR_RETURN(made, Catalog(transaction).MadeBy(request));
      return absl::OkStatus();
    }));
  }
  if (!made) return nullptr;
  RETURN_IF_ERROR(CatchUp());
  return Find({made->name, made->number});
}

absl::StatusOr<std::string> Registry::ReadFile(const VersionId& id) {
  std::string file;
  RETURN_IF_ERROR(store_->Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(file, Catalog(transaction).File(id));
    return absl::OkStatus();
  }));
  return file;
}

absl::StatusOr<std::vector<v1::ModelListing>> Registry::List(const std::string& name,
                                                             const VersionId& after, size_t count) {
  RETURN_IF_ERROR(CatchUp());
  std::vector<CatalogEntry> entries;
  RETURN_IF_ERROR(store_->Read([&](Transaction& transaction) -> absl::Status {
    Catalog catalog(transaction);
    ASSIGN_OR_RETURN(entries, catalog.List(name, after, static_cast<int64_t>(count)));
    if (entries.empty() && !name.empty() && after.number == 0) return catalog.NotFound(name, "");
    return absl::OkStatus();
  }));
  std::vector<v1::ModelListing> listings;
  for (const CatalogEntry& entry : entries) {
    v1::ModelListing& listing = listings.emplace_back();
    // A damaged entry is still listed, so that it can be found and deleted.
    if (!listing.ParseFromString(entry.listing)) listing.Clear();
    listing.set_name(entry.id.name);
    listing.set_version(entry.id.number);
    Fill(AliasesOf(entry.id), listing.mutable_aliases());
  }
  return listings;
}

absl::StatusOr<VersionPtr> Registry::Add(StoredModel stored, const Publication& publication) {
  ASSIGN_OR_RETURN(const std::string file, EncodeModelFile(stored));
  const std::string listing = EncodeListing(stored, file);
  // The model, its file, and the store's copy of that.
  const size_t bytes = LoadedModelBytes(file) + 2 * file.size();
  MemoryBudget::Reservation room(memory_, "storing the model");
  if (!room.Resize(bytes, /*wait=*/false).ok()) table_.DropUnaliased();
  RETURN_IF_ERROR(room.Resize(bytes));
  ASSIGN_OR_RETURN(auto version, MakeVersion({publication.name}, std::move(stored), file, room));
  std::optional<VersionId> made;
  const auto work = [&](Transaction& transaction) -> absl::Status {
    Catalog catalog(transaction);
    ASSIGN_OR_RETURN(made, catalog.MadeBy(publication.request));
    if (made) return absl::OkStatus();
    ASSIGN_OR_RETURN(version->id.number,
                     catalog.Add(publication.name, listing, file, publication.request));
    return Publish({transaction, publication.name, publication.author}, version->id.number,
                   publication);
  };
  RETURN_IF_ERROR(Change(publication.name, Writing::kAdding, work, [&] {
    if (!made) table_.Insert(version);
  }));
  if (made) return Find({made->name, made->number});
  return version;
}

absl::Status Registry::Delete(const VersionId& id, bool force, const Author& author) {
  const auto work = [&](Transaction& transaction) -> absl::Status {
    Catalog catalog(transaction);
    AliasLog log(transaction, id.name, author);
    RETURN_IF_ERROR(RequireVersion(catalog, id));
    RETURN_IF_ERROR(ReleaseAliases(log, id, force));
    return RemoveVersions(transaction, log, id.name, {id.number}, MoveCause::kDelete);
  };
  RETURN_IF_ERROR(Change(id.name, Writing::kDeleting, work));
  Unload(id.name, {id.number});
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> Registry::DeleteAll(const std::string& name,
                                                         const Author& author) {
  std::vector<int64_t> numbers;
  RETURN_IF_ERROR(Change(name, Writing::kDeleting, [&](Transaction& transaction) -> absl::Status {
    Catalog catalog(transaction);
    ASSIGN_OR_RETURN(numbers, catalog.Numbers(name));
    if (numbers.empty()) return catalog.NotFound(name, "");
    AliasLog log(transaction, name, author);
    return RemoveVersions(transaction, log, name, numbers, MoveCause::kDelete);
  }));
  Unload(name, numbers);
  return numbers;
}

absl::StatusOr<Registry::Pruned> Registry::Prune(const std::string& name, size_t keep, bool dry_run,
                                                 const Author& author) {
  Pruned pruned;
  const auto work = [&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(pruned, PlanPruning(transaction, name, keep));
    if (dry_run) return absl::OkStatus();
    AliasLog log(transaction, name, author);
    return RemoveVersions(transaction, log, name, pruned.deleted, MoveCause::kPrune);
  };
  RETURN_IF_ERROR(dry_run ? store_->Read(work) : Change(name, Writing::kDeleting, work));
  if (!dry_run) Unload(name, pruned.deleted);
  return pruned;
}

void Registry::Unload(const std::string& name, const std::vector<int64_t>& numbers) {
  const std::lock_guard lock(load_mutex_);
  table_.Erase(name, numbers);
}

std::vector<std::string> Registry::AliasesOf(const VersionId& id) const {
  std::vector<std::string> names;
  for (const auto& [alias, target] : AliasesOf(id.name)) {
    if (target.Includes(id.number)) names.push_back(alias);
  }
  return names;
}

absl::StatusOr<Registry::Moved> Registry::SetAlias(const AliasChange& change,
                                                   const AliasTarget& target,
                                                   std::string_view evidence) {
  // Loading first keeps an alias off a damaged version, and spares its first caller the wait.
  for (const int64_t number : target.Versions())
    RETURN_IF_ERROR(Find({change.name, number}).status());
  return ChangeAlias(change, [&](Transaction& transaction, AliasLog& log) -> absl::Status {
    Catalog catalog(transaction);
    for (const int64_t number : target.Versions())
      RETURN_IF_ERROR(RequireVersion(catalog, {change.name, number}));
    ASSIGN_OR_RETURN(const AliasMove latest, log.Latest(change.alias));
    if (target.version == 0 && latest.target.version == 0) return log.NoSuchAlias(change.alias);
    return log.Move(change.alias, target, MoveCause::kSet, evidence);
  });
}

absl::StatusOr<Registry::Moved> Registry::RollBack(const AliasChange& change) {
  return ChangeAlias(change,
                     [&](Transaction&, AliasLog& log) { return log.RollBack(change.alias); });
}

absl::StatusOr<Registry::Moved> Registry::Protect(const AliasChange& change, bool on) {
  return ChangeAlias(change,
                     [&](Transaction&, AliasLog& log) { return log.Protect(change.alias, on); });
}

absl::StatusOr<std::set<std::string>> Registry::ProtectedAliases(const std::string& name) {
  std::set<std::string> aliases;
  RETURN_IF_ERROR(store_->Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(aliases, AliasLog(transaction, name).Protected());
    return absl::OkStatus();
  }));
  return aliases;
}

absl::StatusOr<Registry::Moved> Registry::ChangeAlias(const AliasChange& change,
                                                      const AliasWork& work) {
  Moved moved;
  RETURN_IF_ERROR(
      Change(change.name, Writing::kAdding, [&](Transaction& transaction) -> absl::Status {
        AliasLog log(transaction, change.name, change.author);
        ASSIGN_OR_RETURN(const AliasMove before, log.Latest(change.alias));
        RETURN_IF_ERROR(CheckExpected(change, before.target));
        RETURN_IF_ERROR(work(transaction, log));
        ASSIGN_OR_RETURN(const AliasMove after, log.Latest(change.alias));
        moved = {before.target, after.target};
        return absl::OkStatus();
      }));
  return moved;
}

absl::StatusOr<std::vector<AliasMove>> Registry::History(const std::string& name,
                                                         const HistoryQuery& query) {
  std::vector<AliasMove> moves;
  RETURN_IF_ERROR(store_->Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(moves, AliasLog(transaction, name).History(query));
    return absl::OkStatus();
  }));
  if (moves.empty() || !query.all_changes) RETURN_IF_ERROR(CheckExists(name));
  return moves;
}

absl::Status Registry::Change(const std::string& name, Writing writing, const Store::Work& work,
                              const std::function<void()>& committed) {
  const std::lock_guard lock(change_mutex_);
  Aliases aliases;
  const auto write = [&](Transaction& transaction) -> absl::Status {
    RETURN_IF_ERROR(work(transaction));
    ASSIGN_OR_RETURN(aliases, AliasLog(transaction, name).Current());
    return follower_ ? ChangeFeed(transaction).Append(name) : absl::OkStatus();
  };
  RETURN_IF_ERROR(writing == Writing::kDeleting ? store_->WriteToFree(write)
                                                : store_->Write(write));
  committed();
  // The follower also loads what the aliases now point to. The change stands even if that fails.
  if (!follower_ || !follower_->CatchUp().ok()) table_.SetAliases(name, std::move(aliases));
  if (!follower_) LoadAliased(name);
  return absl::OkStatus();
}

}  // namespace linserve::server
