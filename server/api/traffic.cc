#include "server/api/traffic.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <iterator>
#include <limits>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include "core/drift/counter.h"
#include "server/api/methods.h"
#include "server/codec/drift_codec.h"
#include "server/registry/periodic_task.h"
#include "server/registry/traffic_log.h"

namespace linserve::server {
namespace {

// Other replicas wait for a shared store's counts. A folder's only matter after a crash.
constexpr std::chrono::seconds kSharedSavingPause(2);
constexpr std::chrono::seconds kLocalSavingPause(60);
constexpr size_t kBytesBesideTheSums = 512;

// Whether the store still has this very model. A restored one may have another under its number.
absl::StatusOr<bool> IsStored(Transaction& transaction, const VersionId& id,
                              const std::string& digest) {
  const absl::StatusOr<std::string> stored = Catalog(transaction).FileDigest(id);
  if (stored.ok() || absl::IsNotFound(stored.status())) return stored.ok() && *stored == digest;
  return stored.status();
}

int64_t RandomReplica() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>(1)(device);
}

// Takes each row of a call with one probability, and weighs it by the inverse. A call with no such
// row costs one random number.
class RowSampler {
 public:
  RowSampler(const Model& model, double probability)
      : model_(model), probability_(probability), next_(Gap()) {}

  bool TakesAnyOf(size_t rows) const { return next_ < rows; }

  void Observe(const ScoredRows& run) {
    if (!counter_) counter_.emplace(model_, DriftLayout::Of(model_));
    for (; next_ < run.first + run.count; next_ += 1 + Gap()) {
      counter_->Count(run, next_ - run.first, 1 / probability_);
    }
  }

  const DriftCounts* counts() const { return counter_ ? &counter_->counts : nullptr; }

 private:
  size_t Gap() const {
    thread_local std::mt19937_64 random(RandomReplica());
    return probability_ < 1 ? std::geometric_distribution<size_t>(probability_)(random) : 0;
  }

  const Model& model_;
  const double probability_;
  size_t next_;
  std::optional<DriftCounter> counter_;
};

}  // namespace

struct Traffic::Window {
  explicit Window(MemoryBudget& budget) : memory(budget, "traffic") {}

  DriftCounts Counts() const {
    const std::lock_guard lock(mutex);
    if (!has_room) return {.uncounted_rows = uncounted_rows};
    return {.rows = rows, .sums = sampled.sums};
  }
  uint64_t AllRows() const { return rows + uncounted_rows; }

  MemoryBudget::Reservation memory;
  // Once there is room, the later rows stand for the window, and `uncounted_rows` is not reported.
  std::atomic<bool> has_room = false;
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> uncounted_rows = 0;
  std::atomic<uint64_t> saved_rows = 0;  // AllRows at the last save
  mutable std::mutex mutex;
  DriftCounts sampled;
};

Traffic::Traffic(Registry& registry, MemoryBudget& memory, size_t window_seconds, Clock clock)
    : registry_(registry),
      memory_(memory),
      window_seconds_(static_cast<int64_t>(window_seconds)),
      clock_(clock ? std::move(clock) : Clock([] { return std::time(nullptr); })),
      replica_(RandomReplica()) {
  if (!enabled()) return;
  saving_ = std::make_unique<PeriodicTask>(
      registry.store().shared() ? kSharedSavingPause : kLocalSavingPause,
      PeriodicTask::Messages{"cannot save the counts of traffic", "saving traffic again"},
      [this] { return Save(); });
}

Traffic::~Traffic() {
  saving_.reset();
  Guarded([this] { return Save(); }).IgnoreError();
}

int64_t Traffic::StartOf(int64_t windows) const {
  return enabled() ? (clock_() / window_seconds_ - (windows - 1)) * window_seconds_ : 0;
}

std::shared_ptr<Traffic::Window> Traffic::CurrentWindow(const Version& version) {
  const int64_t start = StartOf(1);
  const auto key = std::tie(version.id, version.digest, start);
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = windows_.find(key); found != windows_.end()) return found->second;
  }
  const auto window = std::make_shared<Window>(memory_);
  const std::lock_guard lock(mutex_);
  return windows_.emplace(key, window).first->second;
}

bool Traffic::MakeRoom(const Version& version, Window& window) {
  const size_t size = DriftLayout::Of(version.model).size;
  const size_t bytes = kBytesBesideTheSums + size * sizeof(double);
  const size_t limit = memory_.limit() / 16;
  const int64_t start = StartOf(1);
  const std::lock_guard lock(mutex_);
  if (window.has_room) return true;
  // Only a window that has ended and is saved may go, since its counts are then in the store.
  for (auto entry = windows_.begin(); bytes_ + bytes > limit && entry != windows_.end();) {
    const Window& old = *entry->second;
    if (std::get<2>(entry->first) >= start || old.saved_rows != old.AllRows()) {
      ++entry;
      continue;
    }
    bytes_ -= old.memory.bytes();
    entry = windows_.erase(entry);
  }
  const auto held = windows_.find(std::tie(version.id, version.digest, start));
  if (held == windows_.end() || held->second.get() != &window || bytes_ + bytes > limit ||
      !window.memory.Resize(bytes, /*wait=*/false).ok()) {
    return false;
  }
  bytes_ += bytes;
  const std::lock_guard sums_lock(window.mutex);
  window.sampled.sums.resize(size);
  return window.has_room = true;
}

void Traffic::DropWindows(absl::FunctionRef<bool(const Key&)> condition) {
  const std::lock_guard lock(mutex_);
  std::erase_if(windows_, [&](const auto& entry) {
    const bool dropped = condition(entry.first);
    if (dropped) bytes_ -= entry.second->memory.bytes();
    return dropped;
  });
}

absl::StatusOr<Predictions> Traffic::Predict(const Version& version, const Table& table,
                                             const PredictOptions& options) {
  const Model& model = version.model;
  const auto window = enabled() && model.drift_baseline ? CurrentWindow(version) : nullptr;
  if (!window || !(window->has_room || MakeRoom(version, *window))) {
    absl::StatusOr<Predictions> predictions = linserve::Predict(model, table, options);
    if (window && predictions.ok()) window->uncounted_rows += table.rows();
    return predictions;
  }

  // Of n rows this takes about K (1 + ln(n / K)), which tell as much as a plain sample of 2 K.
  const auto rows = static_cast<double>(std::max(window->rows + table.rows(), kRowsInFull));
  RowSampler sampler(model, static_cast<double>(kRowsInFull) / rows);
  RowObserver observe;
  if (sampler.TakesAnyOf(table.rows())) {
    observe = [&sampler](const ScoredRows& run) { sampler.Observe(run); };
  }
  absl::StatusOr<Predictions> predictions = linserve::Predict(model, table, options, observe);
  if (!predictions.ok()) return predictions;
  std::unique_lock lock(window->mutex, std::defer_lock);
  if (const DriftCounts* counts = sampler.counts()) {
    lock.lock();
    window->sampled.Add(*counts);
  }
  window->rows += table.rows();
  return predictions;
}

absl::StatusOr<Traffic::Recent> Traffic::Merged(const Version& version, int64_t since) const {
  since = std::max(since, StartOf(kWindows));
  Recent recent;
  std::set<int64_t> replicas;
  const auto add = [&](const TrafficLog::Entry& entry, const DriftCounts& counts) {
    if (counts.rows + counts.uncounted_rows == 0) return;
    recent.start = replicas.empty() ? entry.start : std::min(recent.start, entry.start);
    replicas.insert(entry.replica);
    recent.replicas = replicas.size();
    recent.counts.Add(counts);
  };
  std::set<int64_t> held;  // the windows in memory, which are newer than their saved copies
  {
    const std::shared_lock lock(mutex_);
    const auto from = [&](int64_t start) {
      return windows_.lower_bound(std::tie(version.id, version.digest, start));
    };
    const auto end = from(std::numeric_limits<int64_t>::max());
    for (auto entry = from(since - window_seconds_ + 1); entry != end; ++entry) {
      held.insert(std::get<2>(entry->first));
      add({.replica = replica_, .start = std::get<2>(entry->first)}, entry->second->Counts());
    }
  }
  RETURN_IF_ERROR(registry_.store().Read([&](Transaction& transaction) -> absl::Status {
    TrafficLog log(transaction);
    ASSIGN_OR_RETURN(const std::vector<TrafficLog::Entry> entries, log.Since(version.id, since));
    for (const TrafficLog::Entry& entry : entries) {
      if (entry.replica == replica_ && held.contains(entry.start)) continue;
      ASSIGN_OR_RETURN(const std::string bytes, log.Counts(version.id, entry));
      if (const auto counts = DecodeDriftCounts(bytes, version.model)) add(entry, *counts);
    }
    return absl::OkStatus();
  }));
  return recent;
}

absl::StatusOr<std::set<VersionId>> Traffic::Versions(int64_t since) const {
  std::set<VersionId> ids;
  if (!enabled()) return ids;
  since = std::max(since, StartOf(kWindows));
  RETURN_IF_ERROR(registry_.store().Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(const auto saved, TrafficLog(transaction).VersionsSince(since));
    ids.insert(saved.begin(), saved.end());
    return absl::OkStatus();
  }));
  const std::shared_lock lock(mutex_);
  for (const auto& [key, window] : windows_) {
    const auto& [id, digest, start] = key;
    if (start + window_seconds_ > since && window->AllRows() > 0) ids.insert(id);
  }
  return ids;
}

absl::Status Traffic::ForgetDeleted() {
  std::set<std::pair<VersionId, std::string>> gone;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [key, window] : windows_) {
      const auto& [id, digest, start] = key;
      const VersionPtr resident = registry_.FindResident({id.name, id.number});
      if (!resident || resident->digest != digest) gone.emplace(id, digest);
    }
  }
  if (gone.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(registry_.store().Read([&](Transaction& transaction) -> absl::Status {
    for (auto version = gone.begin(); version != gone.end();) {
      ASSIGN_OR_RETURN(const bool stored, IsStored(transaction, version->first, version->second));
      version = stored ? gone.erase(version) : std::next(version);
    }
    return absl::OkStatus();
  }));
  DropWindows([&](const Key& key) { return gone.contains({std::get<0>(key), std::get<1>(key)}); });
  return absl::OkStatus();
}

absl::Status Traffic::Save() {
  const int64_t since = StartOf(kWindows);
  DropWindows([&](const Key& key) { return std::get<2>(key) < since; });
  RETURN_IF_ERROR(ForgetDeleted());
  struct Change {
    Key key;
    std::shared_ptr<Window> window;
    uint64_t rows = 0;
  };
  std::vector<Change> changes;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [key, window] : windows_) {
      if (window->AllRows() != window->saved_rows)
        changes.push_back({key, window, window->AllRows()});
    }
  }
  if (changes.empty()) return absl::OkStatus();
  const auto write = [&](Transaction& transaction) -> absl::Status {
    TrafficLog log(transaction);
    RETURN_IF_ERROR(log.Expire(since));
    for (const Change& change : changes) {
      const auto& [id, digest, start] = change.key;
      ASSIGN_OR_RETURN(const bool stored, IsStored(transaction, id, digest));
      if (!stored) continue;
      RETURN_IF_ERROR(log.Put(id, {replica_, start}, start + window_seconds_,
                              EncodeDriftCounts(change.window->Counts())));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(registry_.store().Write(write));
  for (const Change& change : changes) change.window->saved_rows = change.rows;
  return absl::OkStatus();
}

}  // namespace linserve::server
