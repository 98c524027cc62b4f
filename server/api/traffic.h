#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>
#include <tuple>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/drift/drift_counts.h"
#include "core/model/predict.h"
#include "server/registry/registry.h"
#include "server/resources/memory_budget.h"

namespace linserve::server {

// Counts the rows that each version predicts, for drift, in windows of the clock. It keeps no rows.
// It saves its counts in the store, where other replicas and later runs find them. Safe to share
// between threads.
class Traffic {
 public:
  static constexpr int64_t kWindows = 24;
  // A window counts this many rows of a version, and an ever thinner random sample of later ones.
  static constexpr size_t kRowsInFull = 20'000;

  // In seconds since 1970.
  using Clock = std::function<int64_t()>;

  // Windows of no seconds count nothing. The counts take up to a sixteenth of `memory`. Beyond that
  // the oldest are kept only in the store, and then further versions' rows go uncounted.
  Traffic(Registry& registry, MemoryBudget& memory, size_t window_seconds, Clock clock = {});
  // Saves what is left.
  ~Traffic();

  bool enabled() const { return window_seconds_ > 0; }

  // Predicts the rows and, if that succeeds, counts them. Never waits for the store or for memory.
  absl::StatusOr<Predictions> Predict(const Version& version, const Table& table,
                                      const PredictOptions& options);

  struct Recent {
    DriftCounts counts;
    int64_t start = 0;  // of the first window with rows
    size_t replicas = 0;
  };
  // The start of the earliest of this many latest windows.
  int64_t StartOf(int64_t windows) const;
  int64_t Now() const { return clock_(); }
  // Every process's counts in the windows that reach past a time.
  absl::StatusOr<Recent> Merged(const Version& version, int64_t since = 0) const;
  // The versions that have such windows.
  absl::StatusOr<std::set<VersionId>> Versions(int64_t since = 0) const;

  // Frees the counts of versions that have been deleted.
  absl::Status ForgetDeleted();
  // Writes the windows that have changed to the store, and drops those that are too old.
  absl::Status Save();

 private:
  struct Window;
  using Key = std::tuple<VersionId, std::string, int64_t>;  // with the digest and the start

  std::shared_ptr<Window> CurrentWindow(const Version& version);
  // Gives a window its sums, if there is room for them.
  bool MakeRoom(const Version& version, Window& window);
  void DropWindows(absl::FunctionRef<bool(const Key&)> condition);

  Registry& registry_;
  MemoryBudget& memory_;
  const int64_t window_seconds_;
  const Clock clock_;
  const int64_t replica_;  // random
  mutable std::shared_mutex mutex_;
  std::map<Key, std::shared_ptr<Window>, std::less<>> windows_;
  size_t bytes_ = 0;
  std::unique_ptr<PeriodicTask> saving_;
};

}  // namespace linserve::server
