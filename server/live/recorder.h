#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "core/model/predict.h"
#include "server/registry/registry.h"
#include "server/registry/shadow_counts.h"

namespace linserve::server {

struct LogBlock;

// Takes the rows that versions predict to their shadows and their models' logs. A call only copies
// its rows. A thread of this object's own then scores them together and stores them, and rows that
// find no room meanwhile are counted and dropped. Safe to share between threads.
class Recorder {
 public:
  // How long a row waits for that thread.
  static constexpr std::chrono::milliseconds kPause{250};

  // The waiting rows take up to an eighth of `memory`.
  Recorder(Registry& registry, MemoryBudget& memory);
  // Stores what is left.
  ~Recorder();

  // These two never wait for the store or for memory.
  // The columns beside its inputs that a version's rows should bring.
  Schema AlsoWanted(const Version& version) const;
  void Record(const VersionPtr& version, const Table& table, const Predictions& predictions);

  // For a stream, which would outrun the thread: does the thread's work if the model has a log and
  // the waiting rows take half their room.
  void KeepUp(const std::string& name);
  // Scores and stores all rows and counts that wait. Rows that the store refuses are dropped.
  absl::Status Flush();
  // Learns which logs are running.
  absl::Status Refresh();

  // The rows of a log that were dropped here and that the store does not know of yet.
  int64_t UnsavedDrops(const std::string& name) const;
  // By model: all rows that were dropped here.
  std::map<std::string, int64_t> Drops() const;

 private:
  // What a version's rows are wanted for.
  struct Uses {
    std::vector<int64_t> shadows;
    std::string id_column;  // empty without a log

    bool empty() const { return shadows.empty() && id_column.empty(); }
    bool operator==(const Uses&) const = default;
  };
  struct Batch;
  struct Tap;

  std::string IdColumnOf(const std::string& name) const;
  Uses UsesOf(const Version& version) const;
  Schema AlsoWanted(const Version& version, const Uses& uses) const;
  // These three run under `mutex_`.
  Tap& TapOf(const VersionPtr& version, const Uses& uses);
  bool Hold(Tap& tap, const Table& table, size_t bytes, std::span<const int32_t> labels);
  void CountLost(const Tap& tap, size_t rows);

  absl::Status Work();
  absl::Status FlushRows();
  absl::Status Process(Tap& tap);
  absl::Status Score(const Tap& tap, Batch& batch, std::vector<LogBlock>& blocks);
  absl::Status StoreBlocks(const std::string& name, const std::vector<LogBlock>& blocks);
  absl::Status SaveCounts();
  absl::Status Expire();

  Registry& registry_;
  const size_t most_bytes_;

  std::mutex refresh_mutex_;  // keeps an older reading of the store from replacing a newer one
  mutable std::shared_mutex logs_mutex_;
  std::map<std::string, std::string, std::less<>> id_columns_;  // of the running logs
  std::atomic<bool> any_running_ = false;
  std::atomic<bool> any_logs_ = true;  // also until the store has been read

  mutable std::mutex mutex_;
  std::map<const Version*, std::vector<std::unique_ptr<Tap>>> taps_;  // the last of each is open
  size_t bytes_ = 0;
  MemoryBudget::Reservation memory_;
  std::map<ShadowPair, ShadowCounts> shadow_counts_;  // not yet saved
  std::map<std::string, int64_t> unsaved_drops_;
  std::map<std::string, int64_t> drops_;

  std::mutex flush_mutex_;
  uint64_t rounds_ = 0;  // of the thread
  std::unique_ptr<PeriodicTask> thread_;
};

}  // namespace linserve::server
