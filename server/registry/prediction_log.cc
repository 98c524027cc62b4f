#include "server/registry/prediction_log.h"

#include <bit>

#define LINSERVE_LOG_COLUMNS \
  "id_column, keep_days, max_bytes, stopped, bytes, dropped, last_block, labelled_by"
#define LINSERVE_SELECT_BLOCKS                                                                   \
  "SELECT block, version, earliest, latest, size, labelled, bytes, metric, validation, weight, " \
  "error FROM log_blocks WHERE name = $1 "

namespace linserve::server {
namespace {

LogState ToLogState(const Row& row) {
  return {.id_column = row[0].bytes,
          .keep_days = row[1].real,
          .max_bytes = row[2].integer,
          .stopped = row[3].integer,
          .bytes = row[4].integer,
          .dropped = row[5].integer,
          .last_block = row[6].integer,
          .labelled_by = row[7].integer};
}

}  // namespace

absl::StatusOr<std::map<std::string, LogState>> PredictionLog::OfEveryModel(
    Transaction& transaction) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction.Query("SELECT " LINSERVE_LOG_COLUMNS ", name FROM logs", {}));
  std::map<std::string, LogState> logs;
  for (const Row& row : rows) logs[row.back().bytes] = ToLogState(row);
  return logs;
}

absl::StatusOr<std::optional<LogState>> PredictionLog::Find() {
  ASSIGN_OR_RETURN(const Rows rows, transaction_.Query("SELECT " LINSERVE_LOG_COLUMNS
                                                       ", layout FROM logs WHERE name = $1",
                                                       {name_}));
  if (rows.empty()) return std::nullopt;
  LogState state = ToLogState(rows[0]);
  state.layout = rows[0].back().bytes;
  return state;
}

absl::Status PredictionLog::Save(const LogState& state) {
  return transaction_.Execute(
      "INSERT INTO logs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (name) DO "
      "UPDATE SET (" LINSERVE_LOG_COLUMNS ", layout) = ($2, $3, $4, $5, $6, $7, $8, $9, $10)",
      {name_, state.id_column, state.keep_days, state.max_bytes, state.stopped, state.bytes,
       state.dropped, state.last_block, state.labelled_by, Blob{state.layout}});
}

absl::Status PredictionLog::Remove() {
  RETURN_IF_ERROR(transaction_.Execute("DELETE FROM log_blocks WHERE name = $1", {name_}));
  RETURN_IF_ERROR(transaction_.Execute("DELETE FROM log_erasures WHERE name = $1", {name_}));
  return transaction_.Execute("DELETE FROM logs WHERE name = $1", {name_});
}

absl::StatusOr<std::vector<BlockSummary>> PredictionLog::Blocks(const TimeRange& range,
                                                                int64_t after, int64_t count) {
  // The sum keeps SQLite from the index of times, which would have it sort the whole log.
  return Summaries(LINSERVE_SELECT_BLOCKS
                   "AND latest >= $2 AND earliest + 0 < $3 AND block > $4 ORDER BY block LIMIT $5",
                   {name_, range.since, range.until, after, count});
}

absl::StatusOr<std::vector<BlockSummary>> PredictionLog::Oldest(int64_t before, int64_t count) {
  return Summaries(LINSERVE_SELECT_BLOCKS "AND earliest < $2 ORDER BY earliest LIMIT $3",
                   {name_, before, count});
}

absl::StatusOr<std::vector<BlockSummary>> PredictionLog::Days() {
  return Summaries(
      "SELECT MIN(block), version, earliest / $2 * $2, MAX(latest), CAST(SUM(size) AS BIGINT), "
      "CAST(SUM(labelled) AS BIGINT), CAST(SUM(bytes) AS BIGINT), MAX(metric), MAX(validation), "
      "SUM(weight), SUM(error) FROM log_blocks WHERE name = $1 GROUP BY 3, 2 ORDER BY 3, 2",
      {name_, kMicrosADay});
}

absl::StatusOr<std::vector<BlockSummary>> PredictionLog::Summaries(const char* sql,
                                                                   Parameters values) {
  ASSIGN_OR_RETURN(const Rows rows, transaction_.Query(sql, values));
  std::vector<BlockSummary> blocks;
  blocks.reserve(rows.size());
  for (const Row& row : rows) {
    blocks.push_back({.number = row[0].integer,
                      .version = row[1].integer,
                      .earliest = row[2].integer,
                      .latest = row[3].integer,
                      .rows = row[4].integer,
                      .labelled = row[5].integer,
                      .bytes = row[6].integer,
                      .metric = row[7].bytes,
                      .validation = row[8].real,
                      .weight = row[9].real,
                      .error = row[10].real});
  }
  return blocks;
}

absl::StatusOr<std::string> PredictionLog::Ids(int64_t block) {
  return Part("SELECT ids FROM log_blocks WHERE name = $1 AND block = $2", block);
}

absl::StatusOr<std::string> PredictionLog::Data(int64_t block) {
  return Part("SELECT data FROM log_blocks WHERE name = $1 AND block = $2", block);
}

absl::StatusOr<std::string> PredictionLog::Part(const char* sql, int64_t block) {
  ASSIGN_OR_RETURN(Rows rows, transaction_.Query(sql, {name_, block}));
  return rows.empty() ? std::string() : std::move(rows[0][0].bytes);
}

absl::Status PredictionLog::Add(const BlockSummary& block, std::string_view ids,
                                std::string_view data) {
  return transaction_.Execute(
      "INSERT INTO log_blocks VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
      {name_, block.number, block.version, block.earliest, block.latest, block.rows, block.labelled,
       block.bytes, block.metric, block.validation, block.weight, block.error, Blob{ids},
       Blob{data}});
}

absl::Status PredictionLog::RemoveBlock(int64_t block) {
  return transaction_.Execute("DELETE FROM log_blocks WHERE name = $1 AND block = $2",
                              {name_, block});
}

absl::Status PredictionLog::NoteErasure(uint64_t hash, int64_t time) {
  return transaction_.Execute(
      "INSERT INTO log_erasures VALUES ($1, $2, $3) "
      "ON CONFLICT (name, hash) DO UPDATE SET micros = $3",
      {name_, std::bit_cast<int64_t>(hash), time});
}

absl::StatusOr<std::map<uint64_t, int64_t>> PredictionLog::Erasures() {
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction_.Query("SELECT hash, micros FROM log_erasures WHERE name = $1", {name_}));
  std::map<uint64_t, int64_t> times;
  for (const Row& row : rows) times[std::bit_cast<uint64_t>(row[0].integer)] = row[1].integer;
  return times;
}

absl::Status PredictionLog::RemoveErasures(int64_t before) {
  return transaction_.Execute("DELETE FROM log_erasures WHERE name = $1 AND micros < $2",
                              {name_, before});
}

}  // namespace linserve::server
