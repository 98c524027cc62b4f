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
  Window(MemoryBudget& budget, std::string of) : digest(std::move(of)), memory(budget, "traffic") {}

  DriftCounts Counts() const {
    const std::lock_guard lock(mutex);
    return {rows, sampled.sums};
  }

  const std::string digest;  // a restored database may give the version's number to another model
  MemoryBudget::Reservation memory;
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> saved_rows = 0;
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
  const auto key = std::tie(version.id.name, version.id.number, start);
  const auto find = [&]() -> std::shared_ptr<Window> {
    const auto found = windows_.find(key);
    if (found == windows_.end() || found->second->digest != version.digest) return nullptr;
    return found->second;
  };
  if (const std::shared_lock lock(mutex_); auto window = find()) return window;

  const size_t size = DriftLayout::Of(version.model).size;
  const size_t bytes = kBytesBesideTheSums + size * sizeof(double);
  const size_t limit = memory_.limit() / 16;
  if (bytes > limit) return nullptr;
  auto window = std::make_shared<Window>(memory_, version.digest);
  if (!window->memory.Resize(bytes, /*wait=*/false).ok()) return nullptr;
  window->sampled.sums.resize(size);

  const std::lock_guard lock(mutex_);
  if (auto made_meanwhile = find()) return made_meanwhile;
  const auto drop = [this](auto entry) {
    bytes_ -= entry->second->memory.bytes();
    return windows_.erase(entry);
  };
  for (auto entry = windows_.lower_bound(Key(version.id.name, version.id.number, 0));
       entry != windows_.end() && std::get<0>(entry->first) == version.id.name &&
       std::get<1>(entry->first) == version.id.number;) {
    entry = entry->second->digest == version.digest ? std::next(entry) : drop(entry);
  }
  while (bytes_ + bytes > limit) {
    const auto oldest = std::ranges::min_element(
        windows_, {}, [](const auto& entry) { return std::get<2>(entry.first); });
    // Versions that took the room from each other would lose all their counts.
    if (std::get<2>(oldest->first) >= start) return nullptr;
    drop(oldest);
  }
  bytes_ += bytes;
  windows_.emplace(key, window);
  return window;
}

absl::StatusOr<Predictions> Traffic::Predict(const Version& version, const Table& table,
                                             const PredictOptions& options) {
  const Model& model = version.model;
  const auto window = enabled() && model.drift_baseline ? CurrentWindow(version) : nullptr;
  if (!window) return linserve::Predict(model, table, options);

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

Traffic::Recent Traffic::LocalSince(const VersionId& id, int64_t start) const {
  Recent recent;
  const std::shared_lock lock(mutex_);
  const auto end =
      windows_.upper_bound(Key(id.name, id.number, std::numeric_limits<int64_t>::max()));
  for (auto entry = windows_.lower_bound(Key(id.name, id.number, start)); entry != end; ++entry) {
    if (entry->second->rows == 0) continue;
    if (recent.replicas == 0) recent.start = std::get<2>(entry->first);
    recent.replicas = 1;
    recent.counts.Add(entry->second->Counts());
  }
  return recent;
}

Traffic::Recent Traffic::Local(const VersionId& id, int64_t windows) const {
  return LocalSince(id, StartOf(windows));
}

absl::StatusOr<Traffic::Recent> Traffic::Merged(const Version& version, int64_t seconds) const {
  const int64_t since = std::max(StartOf(kWindows), seconds > 0 ? clock_() - seconds : 0);
  Recent recent = LocalSince(version.id, since - window_seconds_ + 1);
  const auto merge = [&](Transaction& transaction) -> absl::Status {
    // This process has newer counts than it saved, but for windows that it dropped to make room.
    const int64_t held_from = recent.replicas > 0 ? recent.start : clock_() + 1;
    std::set<int64_t> replicas;
    if (recent.replicas > 0) replicas.insert(replica_);
    TrafficLog log(transaction);
    ASSIGN_OR_RETURN(const std::vector<TrafficLog::Entry> entries, log.Since(version.id, since));
    for (const TrafficLog::Entry& entry : entries) {
      if (entry.replica == replica_ && entry.start >= held_from) continue;
      ASSIGN_OR_RETURN(const std::string bytes, log.Counts(version.id, entry));
      const std::optional<DriftCounts> counts = DecodeDriftCounts(bytes, version.model);
      if (!counts) continue;
      recent.start = replicas.empty() ? entry.start : std::min(recent.start, entry.start);
      replicas.insert(entry.replica);
      recent.counts.Add(*counts);
    }
    recent.replicas = replicas.size();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(registry_.store().Read(merge));
  return recent;
}

std::vector<VersionId> Traffic::Busiest(int64_t windows) const {
  const int64_t since = StartOf(windows);
  std::vector<std::pair<VersionId, uint64_t>> totals;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [key, window] : windows_) {
      const auto& [name, number, start] = key;
      if (start < since || window->rows == 0) continue;
      if (totals.empty() || totals.back().first.name != name ||
          totals.back().first.number != number) {
        totals.emplace_back(VersionId{name, number}, 0);
      }
      totals.back().second += window->rows;
    }
  }
  std::ranges::stable_sort(totals, std::greater<>(), &std::pair<VersionId, uint64_t>::second);
  std::vector<VersionId> ids;
  ids.reserve(totals.size());
  for (auto& [id, rows] : totals) ids.push_back(std::move(id));
  return ids;
}

absl::Status Traffic::Save() {
  const int64_t since = StartOf(kWindows);
  struct Change {
    Key key;
    std::shared_ptr<Window> window;
    uint64_t rows = 0;
  };
  std::vector<Change> changes;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(windows_, [&](const auto& entry) {
      const auto& [key, window] = entry;
      const bool expired = std::get<2>(key) < since;
      if (expired) bytes_ -= window->memory.bytes();
      if (!expired && window->rows != window->saved_rows) changes.push_back({key, window});
      return expired;
    });
  }
  if (changes.empty()) return absl::OkStatus();
  const auto write = [&](Transaction& transaction) -> absl::Status {
    TrafficLog log(transaction);
    RETURN_IF_ERROR(log.Expire(since));
    for (Change& change : changes) {
      const auto& [name, number, start] = change.key;
      const DriftCounts counts = change.window->Counts();
      change.rows = counts.rows;
      RETURN_IF_ERROR(log.Put({name, number}, {replica_, start}, start + window_seconds_,
                              EncodeDriftCounts(counts)));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(registry_.store().Write(write));
  for (const Change& change : changes) change.window->saved_rows = change.rows;
  return absl::OkStatus();
}

}  // namespace linserve::server
