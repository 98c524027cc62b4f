#include "server/live/recorder.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <optional>
#include <set>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "core/model/roles.h"
#include "server/codec/table_builder.h"
#include "server/live/log_writer.h"
#include "server/log/log.h"
#include "server/registry/periodic_task.h"

namespace linserve::server {
namespace {

// A batch becomes a block, which is rewritten for each label and listed as one page.
constexpr size_t kBatchBytes = size_t{1} << 20;
constexpr size_t kBatchesInAWrite = 16;
// Callers may send one column in several types, and each combination needs a batch of its own.
constexpr size_t kOpenBatches = 8;
constexpr size_t kBytesOfABatchColumn = 400;
// The rows as they came, and as they are stored.
constexpr size_t kCopiesOfARow = 2;
constexpr size_t kReservedAtOnce = size_t{256} << 10;
constexpr uint64_t kRoundsBetweenCounts = 4;
constexpr uint64_t kRoundsBetweenExpiries = 20;

struct CellBytes {
  size_t rows;

  size_t operator()(const Strings& cells) const {
    size_t bytes = 0;
    for (const int32_t code : cells.codes)
      bytes += code < 0 ? 4 : 64 + cells.dictionary[code].size();
    return bytes;
  }
  size_t operator()(const DenseVectors& cells) const { return 8 * rows * cells.width; }
  size_t operator()(const SparseVectors& cells) const {
    return 8 * rows + 12 * (cells.row_starts[rows] - cells.row_starts[0]);
  }
  size_t operator()(const auto& /*numbers*/) const { return 12 * rows; }
};

std::vector<const Column*> ColumnsAmong(const Table& table, const std::vector<std::string>& names) {
  std::vector<const Column*> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) {
    if (const Column* column = table.Find(name)) columns.push_back(column);
  }
  return columns;
}

// With what scoring adds to them.
size_t BytesToRecord(const Model& model, const Table& table,
                     const std::vector<std::string>& names) {
  size_t bytes = table.rows() * (64 + 16 * model.output_count());
  for (const std::string& name : names) {
    if (const Column* column = table.Find(name))
      bytes += std::visit(CellBytes{table.rows()}, column->cells);
  }
  return bytes;
}

}  // namespace

// Rows of one day whose columns have the same types.
struct Recorder::Batch {
  TableBuilder rows{[](size_t) { return absl::OkStatus(); }};
  std::vector<int64_t> times;
  std::vector<int32_t> labels;
  size_t bytes = 0;
};

// The rows of one version that wait.
struct Recorder::Tap {
  VersionPtr version;
  Uses uses;
  std::vector<std::string> columns;
  bool id_is_input = false;
  std::vector<std::unique_ptr<Batch>> batches;
};

Recorder::Recorder(Registry& registry, MemoryBudget& memory)
    : registry_(registry), most_bytes_(memory.limit() / 8), memory_(memory, "the logged rows") {
  Refresh().IgnoreError();  // the thread tries again
  thread_ = std::make_unique<PeriodicTask>(
      kPause,
      PeriodicTask::Messages{"predictions cannot be logged", "predictions are logged again"},
      [this] { return Work(); });
}

Recorder::~Recorder() {
  thread_.reset();
  try {
    Flush().IgnoreError();
  } catch (const std::exception& error) {
    Log(LogLevel::kError, "the last predictions were not logged", {{"error", error.what()}});
  }
}

std::string Recorder::IdColumnOf(const std::string& name) const {
  if (!any_running_) return "";
  const std::shared_lock lock(logs_mutex_);
  const auto log = id_columns_.find(name);
  return log == id_columns_.end() ? "" : log->second;
}

Recorder::Uses Recorder::UsesOf(const Version& version) const {
  return {.shadows = registry_.ShadowsOf(version.id), .id_column = IdColumnOf(version.id.name)};
}

Schema Recorder::AlsoWanted(const Version& version) const {
  return AlsoWanted(version, UsesOf(version));
}

Schema Recorder::AlsoWanted(const Version& version, const Uses& uses) const {
  if (uses.empty()) return {};
  std::set<std::string> known;
  for (const InputColumn& input : version.model.schema) known.insert(input.name);
  Schema wanted;
  const auto add = [&](const std::string& name, ColumnType type) {
    if (known.insert(name).second) wanted.push_back({.name = name, .type = type});
  };
  if (!uses.id_column.empty()) add(uses.id_column, ColumnType::kCategory);
  // Training on the log needs the weights and groups.
  const auto add_roles = [&](const Model& model) {
    for (const RoleColumn& column : RolesOf(model.spec)) {
      if (uses.id_column.empty() || column.role == ColumnRole::kTarget) continue;
      add(column.name,
          column.role == ColumnRole::kWeight ? ColumnType::kNumber : ColumnType::kCategory);
    }
  };
  for (const int64_t number : uses.shadows) {
    const VersionPtr shadow = registry_.FindResident({version.id.name, number});
    if (!shadow) continue;
    for (const InputColumn& input : shadow->model.schema) add(input.name, input.type);
    add_roles(shadow->model);
  }
  add_roles(version.model);
  return wanted;
}

void Recorder::Record(const VersionPtr& version, const Table& table,
                      const Predictions& predictions) {
  const Uses uses = UsesOf(*version);
  if (uses.empty()) return;
  std::vector<int32_t> given(predictions.abstained.size());
  for (size_t row = 0; row < given.size(); ++row)
    given[row] = predictions.abstained[row] ? -1 : predictions.labels[row];
  const std::span<const int32_t> labels = given.empty() ? predictions.labels : given;
  // The lock is given up between batches, so that a large table holds up no other call.
  size_t step = std::min<size_t>(table.rows(), kBatchBytes / 256);
  for (size_t first = 0; first < table.rows();) {
    const size_t count = std::min(step, table.rows() - first);
    const std::optional<Table> slice =
        count == table.rows() ? std::nullopt : std::optional(table.Slice(first, count));
    const Table& piece = slice ? *slice : table;
    const std::lock_guard lock(mutex_);
    Tap& tap = TapOf(version, uses);
    const size_t bytes = BytesToRecord(version->model, piece, tap.columns);
    if (bytes > kBatchBytes && count > 1) {
      step = std::max<size_t>(1, count * kBatchBytes / bytes * 7 / 8);
      continue;
    }
    if (!Hold(tap, piece, bytes, labels.empty() ? labels : labels.subspan(first, count)))
      return CountLost(tap, table.rows() - first);
    first += count;
  }
}

Recorder::Tap& Recorder::TapOf(const VersionPtr& version, const Uses& uses) {
  std::vector<std::unique_ptr<Tap>>& taps = taps_[version.get()];
  if (!taps.empty() && taps.back()->uses == uses) return *taps.back();
  Tap& tap = *taps.emplace_back(std::make_unique<Tap>(Tap{.version = version, .uses = uses}));
  for (const InputColumn& input : version->model.schema) tap.columns.push_back(input.name);
  for (const InputColumn& input : AlsoWanted(*version, uses)) tap.columns.push_back(input.name);
  const Schema inputs_and_roles = [&] {
    Schema all = AlsoWanted(*version, {.shadows = uses.shadows});
    all.insert(all.end(), version->model.schema.begin(), version->model.schema.end());
    for (const RoleColumn& column : RolesOf(version->model.spec)) all.push_back({column.name});
    return all;
  }();
  tap.id_is_input = std::ranges::count(inputs_and_roles, uses.id_column, &InputColumn::name) > 0;
  return tap;
}

bool Recorder::Hold(Tap& tap, const Table& table, size_t bytes, std::span<const int32_t> labels) {
  std::vector<const Column*> columns = ColumnsAmong(table, tap.columns);
  // A model of the intercept alone may be sent no column that is wanted.
  std::optional<Column> filler;
  if (columns.empty()) {
    columns.push_back(
        &filler.emplace(Column{"(rows)", Numbers{std::vector<double>(table.rows(), NAN)}}));
  }
  const int64_t now = NowMicros();
  // Only the newest batch of these types may take them, so that rows keep their order.
  const auto latest = std::span(tap.batches).last(std::min(kOpenBatches, tap.batches.size()));
  const auto newest = std::find_if(latest.rbegin(), latest.rend(),
                                   [&](const auto& batch) { return batch->rows.Matches(columns); });
  const bool opens = newest == latest.rend() || (*newest)->bytes + bytes > kBatchBytes ||
                     (*newest)->times.front() / kMicrosADay != now / kMicrosADay;
  if (opens) bytes += kBytesOfABatchColumn * columns.size();
  const size_t needed = bytes_ + kCopiesOfARow * bytes;
  if (needed > most_bytes_) return false;
  if (needed > memory_.bytes() && !memory_.Resize(needed + kReservedAtOnce, /*wait=*/false).ok())
    return false;
  bytes_ = needed;
  Batch& batch = opens ? *tap.batches.emplace_back(std::make_unique<Batch>()) : **newest;
  batch.rows.Append(columns, table.rows()).IgnoreError();  // only a mismatch fails
  batch.times.insert(batch.times.end(), table.rows(), now);
  batch.labels.insert(batch.labels.end(), labels.begin(), labels.end());
  batch.bytes += bytes;
  return true;
}

void Recorder::CountLost(const Tap& tap, size_t rows) {
  const auto count = static_cast<int64_t>(rows);
  const VersionId& id = tap.version->id;
  for (const int64_t shadow : tap.uses.shadows) shadow_counts_[{id, shadow}].skipped += count;
  if (tap.uses.id_column.empty()) return;
  unsaved_drops_[id.name] += count;
  drops_[id.name] += count;
}

void Recorder::KeepUp(const std::string& name) {
  if (IdColumnOf(name).empty()) return;
  if (const std::lock_guard lock(mutex_); bytes_ < most_bytes_ / 2) return;
  FlushRows().IgnoreError();
}

absl::Status Recorder::Work() {
  ++rounds_;
  absl::Status status = FlushRows();
  if (rounds_ % kRoundsBetweenCounts == 0) status.Update(SaveCounts());
  // The follower tells of a database that is down.
  if (any_logs_ || registry_.store().shared()) Refresh().IgnoreError();
  if (any_logs_ && rounds_ % kRoundsBetweenExpiries == 1) status.Update(Expire());
  return status;
}

absl::Status Recorder::Flush() {
  absl::Status status = FlushRows();
  status.Update(SaveCounts());
  return status;
}

absl::Status Recorder::FlushRows() {
  const std::lock_guard flushing(flush_mutex_);
  std::unique_lock lock(mutex_);
  const auto taps = std::exchange(taps_, {});
  const size_t bytes = bytes_;
  lock.unlock();
  const absl::Cleanup release = [&] {
    lock.lock();
    bytes_ -= bytes;
    memory_.Resize(bytes_, /*wait=*/false).IgnoreError();
  };
  absl::Status status;
  for (const auto& [version, own] : taps) {
    for (const std::unique_ptr<Tap>& tap : own) status.Update(Process(*tap));
  }
  return status;
}

absl::Status Recorder::Process(Tap& tap) {
  const std::string& name = tap.version->id.name;
  absl::Status status;
  for (size_t first = 0; first < tap.batches.size(); first += kBatchesInAWrite) {
    std::vector<LogBlock> blocks;
    int64_t rows = 0;
    absl::Status stored;
    for (size_t i = first; i < std::min(first + kBatchesInAWrite, tap.batches.size()); ++i) {
      const std::unique_ptr<Batch> batch = std::move(tap.batches[i]);
      rows += std::ssize(batch->times);
      stored.Update(Score(tap, *batch, blocks));
    }
    if (stored.ok() && !blocks.empty()) stored = StoreBlocks(name, blocks);
    status.Update(stored);
    if (stored.ok() || tap.uses.id_column.empty()) continue;
    const std::lock_guard lock(mutex_);
    unsaved_drops_[name] += rows;
    drops_[name] += rows;
  }
  return status;
}

absl::Status Recorder::Score(const Tap& tap, Batch& batch, std::vector<LogBlock>& blocks) {
  const Version& version = *tap.version;
  ASSIGN_OR_RETURN(const Table table, batch.rows.Finish());
  const Answers served(version.model, table);
  VersionPtr logged_shadow;
  std::optional<Answers> logged_answers;
  for (const int64_t number : tap.uses.shadows) {
    ShadowCounts counts{.failed = static_cast<int64_t>(table.rows())};
    if (const absl::StatusOr<VersionPtr> shadow = registry_.Find({version.id.name, number});
        shadow.ok()) {
      Answers answers((*shadow)->model, table);
      counts = CompareAnswers(served, answers);
      if (!logged_shadow) {
        logged_shadow = *shadow;
        logged_answers.emplace(std::move(answers));
      }
    }
    const std::lock_guard lock(mutex_);
    shadow_counts_[{version.id, number}].Add(counts);
  }
  if (tap.uses.id_column.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      LogBlock block,
      MakeBlock(version, {.inputs = table,
                          .id_column = tap.uses.id_column,
                          .id_is_input = tap.id_is_input,
                          .times = std::move(batch.times),
                          .labels = std::move(batch.labels),
                          .served = served,
                          .shadow = logged_answers ? &*logged_answers : nullptr,
                          .shadow_version = logged_shadow ? logged_shadow->id.number : 0}));
  blocks.push_back(std::move(block));
  return absl::OkStatus();
}

absl::Status Recorder::StoreBlocks(const std::string& name, const std::vector<LogBlock>& blocks) {
  const absl::Status status = registry_.store().Write([&](Transaction& transaction) {
    return LogWriter::Change(transaction, name, [&](LogWriter& writer) -> absl::Status {
      for (const LogBlock& block : blocks) RETURN_IF_ERROR(writer.Append(block));
      return writer.state.bytes > writer.state.max_bytes ? writer.Trim() : absl::OkStatus();
    });
  });
  // The model has been deleted, and its log with it.
  return absl::IsFailedPrecondition(status) ? absl::OkStatus() : status;
}

absl::Status Recorder::SaveCounts() {
  const std::lock_guard flushing(flush_mutex_);
  std::unique_lock lock(mutex_);
  if (shadow_counts_.empty() && unsaved_drops_.empty()) return absl::OkStatus();
  const auto counts = std::exchange(shadow_counts_, {});
  const auto drops = unsaved_drops_;
  lock.unlock();
  absl::Status status = registry_.store().Write([&](Transaction& transaction) -> absl::Status {
    for (const auto& [pair, own] : counts) RETURN_IF_ERROR(AddShadowCounts(transaction, pair, own));
    for (const auto& [name, rows] : drops) {
      PredictionLog log(transaction, name);
      ASSIGN_OR_RETURN(std::optional<LogState> state, log.Find());
      if (!state) continue;
      state->dropped += rows;
      RETURN_IF_ERROR(log.Save(*state));
    }
    return absl::OkStatus();
  });
  lock.lock();
  if (!status.ok()) {
    for (const auto& [pair, own] : counts) shadow_counts_[pair].Add(own);
    return status;
  }
  for (const auto& [name, rows] : drops) {
    if ((unsaved_drops_[name] -= rows) == 0) unsaved_drops_.erase(name);
  }
  return status;
}

absl::Status Recorder::Refresh() {
  const std::lock_guard refreshing(refresh_mutex_);
  std::map<std::string, LogState> logs;
  RETURN_IF_ERROR(registry_.store().Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(logs, PredictionLog::OfEveryModel(transaction));
    return absl::OkStatus();
  }));
  const std::unique_lock lock(logs_mutex_);
  id_columns_.clear();
  for (const auto& [name, state] : logs) {
    if (state.stopped == 0) id_columns_[name] = state.id_column;
  }
  any_running_ = !id_columns_.empty();
  any_logs_ = !logs.empty();
  return absl::OkStatus();
}

absl::Status Recorder::Expire() {
  Store& store = registry_.store();
  std::vector<std::string> names;
  RETURN_IF_ERROR(store.Read([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(const auto logs, PredictionLog::OfEveryModel(transaction));
    for (const auto& [name, state] : logs) {
      PredictionLog log(transaction, name);
      ASSIGN_OR_RETURN(const auto expired, log.Oldest(ExpiryOf(state), 1));
      ASSIGN_OR_RETURN(const auto erasures, log.Erasures());
      const auto is_old = [](const auto& entry) { return entry.second < ErasureExpiry(); };
      if (!expired.empty() || std::ranges::any_of(erasures, is_old)) names.push_back(name);
    }
    return absl::OkStatus();
  }));
  absl::Status status;
  for (const std::string& name : names) {
    status.Update(store.WriteToFree([&](Transaction& transaction) {
      return LogWriter::Change(transaction, name, [](LogWriter& writer) { return writer.Trim(); });
    }));
  }
  return status;
}

int64_t Recorder::UnsavedDrops(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto drops = unsaved_drops_.find(name);
  return drops == unsaved_drops_.end() ? 0 : drops->second;
}

std::map<std::string, int64_t> Recorder::Drops() const {
  const std::lock_guard lock(mutex_);
  return drops_;
}

}  // namespace linserve::server
