#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "server/live/log_block.h"

namespace linserve::server {

int64_t NowMicros();

// FAILED_PRECONDITION for a model that has never had a log.
absl::StatusOr<LogState> RequireLog(PredictionLog& log);

// Changes one model's log within a transaction, and keeps its state in step with its blocks.
class LogWriter {
 public:
  // Runs `work` on a log that exists, and then saves its state.
  static absl::Status Change(Transaction& transaction, const std::string& name,
                             absl::FunctionRef<absl::Status(LogWriter&)> work);

  // Adds new rows, but for those predicted after the log stopped or before their id was erased.
  absl::Status Append(LogBlock block);
  // Stores a new or changed block.
  absl::Status Put(LogBlock& block);
  // Removes the rows that are past either limit.
  absl::Status Trim();
  // These two return the number of rows that they removed.
  absl::StatusOr<int64_t> Forget(const std::set<std::string>& ids);
  absl::StatusOr<int64_t> Erase();

  PredictionLog log;
  LogState state;

 private:
  LogWriter(Transaction& transaction, const std::string& name) : log(transaction, name) {}

  absl::Status Remove(int64_t block, int64_t bytes);
  // Returns the number of the other rows.
  absl::StatusOr<int64_t> KeepOnly(const BlockSummary& summary,
                                   absl::FunctionRef<bool(const LogBlock&, size_t row)> keeps);
  void NoteColumns(const Table& rows);
};

// The time before which the rows of a log have expired.
int64_t ExpiryOf(const LogState& state);
// The same for the notes of erased ids.
int64_t ErasureExpiry();

}  // namespace linserve::server
