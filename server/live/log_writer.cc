#include "server/live/log_writer.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/time/clock.h>

#include "core/data/row_hash.h"
#include "core/data/take_rows.h"
#include "server/codec/table_builder.h"
#include "server/live/cell_text.h"

namespace linserve::server {
namespace {

// New rows join one of the latest blocks while it is small. Otherwise a row a second would make
// 86,400 blocks a day.
constexpr int64_t kLatestBlocks = 8;
constexpr int64_t kSmallBlockBytes = 64 << 10;
// Far longer than a server holds a row before it logs or drops it.
constexpr int64_t kErasureMicros = 3'600'000'000;
constexpr int64_t kEndOfTime = std::numeric_limits<int64_t>::max();

// Returns the number of rows that it removed.
int64_t Thin(LogBlock& block, absl::FunctionRef<bool(const LogBlock&, size_t)> keeps) {
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < block.rows.rows(); ++row) {
    if (keeps(block, row)) kept.push_back(row);
  }
  const auto removed = static_cast<int64_t>(block.rows.rows() - kept.size());
  if (removed > 0) block.rows = kept.empty() ? Table() : TakeRows(block.rows, kept);
  return removed;
}

v1::ColumnType TypeAsSent(const Cells& cells) {
  if (std::holds_alternative<Numbers>(cells)) return v1::COLUMN_TYPE_NUMBER;
  if (std::holds_alternative<Strings>(cells)) return v1::COLUMN_TYPE_CATEGORY;
  const auto* integers = std::get_if<Integers>(&cells);
  if (integers == nullptr) return v1::COLUMN_TYPE_VECTOR;
  if (integers->kind == Integers::Kind::kTimestamp) return v1::COLUMN_TYPE_TIMESTAMP;
  return integers->kind == Integers::Kind::kInteger ? v1::COLUMN_TYPE_NUMBER
                                                    : v1::COLUMN_TYPE_CATEGORY;
}

}  // namespace

int64_t NowMicros() { return absl::ToUnixMicros(absl::Now()); }

int64_t ExpiryOf(const LogState& state) {
  return NowMicros() - static_cast<int64_t>(state.keep_days * kMicrosADay);
}

int64_t ErasureExpiry() { return NowMicros() - kErasureMicros; }

absl::StatusOr<LogState> RequireLog(PredictionLog& log) {
  ASSIGN_OR_RETURN(std::optional<LogState> state, log.Find());
  if (state) return *std::move(state);
  return absl::FailedPreconditionError(
      fmt::format("{} has no log of predictions; start one first", log.name()));
}

absl::Status LogWriter::Change(Transaction& transaction, const std::string& name,
                               absl::FunctionRef<absl::Status(LogWriter&)> work) {
  LogWriter writer(transaction, name);
  ASSIGN_OR_RETURN(writer.state, RequireLog(writer.log));
  RETURN_IF_ERROR(work(writer));
  return writer.log.Save(writer.state);
}

absl::Status LogWriter::Append(LogBlock block) {
  ASSIGN_OR_RETURN(const auto erasures, log.Erasures());
  Thin(block, [&](const LogBlock& rows, size_t row) {
    if (state.stopped != 0 && rows.times()[row] >= state.stopped) return false;
    if (erasures.empty()) return true;
    const auto erasure = erasures.find(HashText(CellText(rows.ids(), row)));
    return erasure == erasures.end() || rows.times()[row] > erasure->second;
  });
  if (block.rows.rows() == 0) return absl::OkStatus();
  const int64_t day = block.times()[0] / kMicrosADay * kMicrosADay;
  ASSIGN_OR_RETURN(const std::vector<BlockSummary> latest,
                   log.Blocks({day, day + kMicrosADay}, state.last_block - kLatestBlocks));
  for (const BlockSummary& summary : latest) {
    const auto joined_rows = summary.rows + static_cast<int64_t>(block.rows.rows());
    if (summary.version != block.version ||
        summary.bytes / summary.rows * joined_rows > 2 * kSmallBlockBytes ||
        summary.bytes > kSmallBlockBytes) {
      continue;
    }
    absl::StatusOr<LogBlock> earlier = ReadBlock(log, summary);
    if (!earlier.ok() || !earlier->Matches(block)) continue;
    TableBuilder joined([](size_t) { return absl::OkStatus(); });
    RETURN_IF_ERROR(joined.Append(earlier->rows));
    RETURN_IF_ERROR(joined.Append(block.rows));
    ASSIGN_OR_RETURN(earlier->rows, joined.Finish());
    return Put(*earlier);
  }
  return Put(block);
}

absl::Status LogWriter::Put(LogBlock& block) {
  if (block.number == 0) {
    block.number = ++state.last_block;
  } else {
    RETURN_IF_ERROR(Remove(block.number, block.bytes));
  }
  if (block.rows.rows() == 0) return absl::OkStatus();
  RETURN_IF_ERROR(WriteBlock(log, block));
  state.bytes += block.bytes;
  NoteColumns(block.rows);
  return absl::OkStatus();
}

absl::Status LogWriter::Remove(int64_t block, int64_t bytes) {
  state.bytes -= bytes;
  return log.RemoveBlock(block);
}

void LogWriter::NoteColumns(const Table& rows) {
  v1::Schema layout;
  layout.ParseFromString(state.layout);
  absl::flat_hash_set<std::string> known;
  for (const v1::InputColumn& column : layout.inputs()) known.insert(column.name());
  for (const Column& column : rows.columns()) {
    if (column.name.find(':') == std::string::npos || known.contains(column.name)) continue;
    v1::InputColumn& added = *layout.add_inputs();
    added.set_name(column.name);
    added.set_type(TypeAsSent(column.cells));
  }
  state.layout = layout.SerializeAsString();
}

absl::StatusOr<int64_t> LogWriter::KeepOnly(
    const BlockSummary& summary, absl::FunctionRef<bool(const LogBlock&, size_t)> keeps) {
  ASSIGN_OR_RETURN(LogBlock block, ReadBlock(log, summary));
  const int64_t removed = Thin(block, keeps);
  RETURN_IF_ERROR(Put(block));
  return removed;
}

absl::Status LogWriter::Trim() {
  const int64_t expiry = ExpiryOf(state);
  ASSIGN_OR_RETURN(std::vector<BlockSummary> oldest, log.Oldest(expiry, kEndOfTime));
  for (const BlockSummary& summary : oldest) {
    const auto is_young = [&](const LogBlock& block, size_t row) {
      return block.times()[row] >= expiry;
    };
    RETURN_IF_ERROR(summary.latest < expiry ? Remove(summary.number, summary.bytes)
                                            : KeepOnly(summary, is_young).status());
  }
  while (state.bytes > state.max_bytes) {
    ASSIGN_OR_RETURN(oldest, log.Oldest(kEndOfTime, 1));
    if (oldest.empty()) break;
    // A block goes whole, unless it is much of the log.
    const BlockSummary& summary = oldest[0];
    const auto is_late = [](const LogBlock& block, size_t row) {
      return row > block.rows.rows() / 8;
    };
    RETURN_IF_ERROR(summary.bytes < state.max_bytes / 8 ? Remove(summary.number, summary.bytes)
                                                        : KeepOnly(summary, is_late).status());
  }
  return log.RemoveErasures(ErasureExpiry());
}

absl::StatusOr<int64_t> LogWriter::Forget(const std::set<std::string>& ids) {
  absl::flat_hash_set<uint64_t> hashes;
  for (const std::string& id : ids) {
    hashes.insert(HashText(id));
    RETURN_IF_ERROR(log.NoteErasure(HashText(id), NowMicros()));
  }
  const auto may_match = [&](const IdEntry& entry) { return hashes.contains(entry.hash); };
  const auto is_other = [&](const LogBlock& block, size_t row) {
    return !ids.contains(CellText(block.ids(), row));
  };
  int64_t rows = 0;
  ASSIGN_OR_RETURN(const std::vector<BlockSummary> blocks, log.Blocks());
  for (const BlockSummary& summary : blocks) {
    ASSIGN_OR_RETURN(const std::vector<IdEntry> entries, ReadIds(log, summary.number));
    if (std::ranges::none_of(entries, may_match)) continue;
    ASSIGN_OR_RETURN(const int64_t removed, KeepOnly(summary, is_other));
    rows += removed;
  }
  return rows;
}

absl::StatusOr<int64_t> LogWriter::Erase() {
  int64_t rows = 0;
  ASSIGN_OR_RETURN(const std::vector<BlockSummary> blocks, log.Blocks());
  for (const BlockSummary& summary : blocks) {
    RETURN_IF_ERROR(Remove(summary.number, summary.bytes));
    rows += summary.rows;
  }
  return rows;
}

}  // namespace linserve::server
