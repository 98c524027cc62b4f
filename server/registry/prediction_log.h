#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/registry/store.h"

namespace linserve::server {

// Times here count microseconds since 1970.
inline constexpr int64_t kMicrosADay = 86'400'000'000;

struct TimeRange {
  int64_t since = 0;
  int64_t until = std::numeric_limits<int64_t>::max();  // the first time after it

  bool Holds(int64_t time) const { return since <= time && time < until; }
};

// A model's log, apart from its rows.
struct LogState {
  std::string id_column;
  double keep_days = 90;
  int64_t max_bytes = int64_t{1} << 30;
  int64_t stopped = 0;  // when, or 0 while it runs
  int64_t bytes = 0;
  int64_t dropped = 0;
  int64_t last_block = 0;
  int64_t labelled_by = 0;  // when labels were last stored. It never falls.
  std::string layout;       // a v1::Schema of the columns that its blocks have had
};

// What is known of some rows of one version and one day, without reading them.
struct BlockSummary {
  int64_t number = 0;
  int64_t version = 0;
  int64_t earliest = 0;
  int64_t latest = 0;
  int64_t rows = 0;
  int64_t labelled = 0;
  int64_t bytes = 0;
  std::string metric;
  double validation = -1;  // negative for none
  double weight = 0;       // of the rows whose error is known
  double error = 0;        // the weighted sum of that
};

// The tables of one model's log of predictions, within a transaction. Rows are stored in blocks,
// since a statement for each would take longer than its prediction.
class PredictionLog {
 public:
  PredictionLog(Transaction& transaction, std::string name)
      : transaction_(transaction), name_(std::move(name)) {}

  // Without their layouts.
  static absl::StatusOr<std::map<std::string, LogState>> OfEveryModel(Transaction& transaction);
  absl::StatusOr<std::optional<LogState>> Find();
  absl::Status Save(const LogState& state);
  absl::Status Remove();

  // The blocks that may hold rows of the range, by number, from the one that follows `after`.
  absl::StatusOr<std::vector<BlockSummary>> Blocks(
      const TimeRange& range = {}, int64_t after = 0,
      int64_t count = std::numeric_limits<int64_t>::max());
  // The blocks that begin before a time, oldest first.
  absl::StatusOr<std::vector<BlockSummary>> Oldest(int64_t before, int64_t count);
  // The sums of the blocks, by day and then by version. `earliest` is the start of the day.
  absl::StatusOr<std::vector<BlockSummary>> Days();

  // A block's two parts, which server/live/log_block.h defines. Empty if there is no such block.
  absl::StatusOr<std::string> Ids(int64_t block);
  absl::StatusOr<std::string> Data(int64_t block);
  absl::Status Add(const BlockSummary& block, std::string_view ids, std::string_view data);
  absl::Status RemoveBlock(int64_t block);

  // Another server may still hold rows with an id that has been erased. So the hash of that id is
  // kept for a while, with the time.
  absl::Status NoteErasure(uint64_t hash, int64_t time);
  absl::StatusOr<std::map<uint64_t, int64_t>> Erasures();
  absl::Status RemoveErasures(int64_t before);

  const std::string& name() const { return name_; }

 private:
  absl::StatusOr<std::vector<BlockSummary>> Summaries(const char* sql, Parameters values);
  absl::StatusOr<std::string> Part(const char* sql, int64_t block);

  Transaction& transaction_;
  std::string name_;
};

}  // namespace linserve::server
