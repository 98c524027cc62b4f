#include "server/live/logged_rows.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "core/data/spelling.h"
#include "server/live/cell_text.h"
#include "server/live/log_writer.h"

namespace linserve::server {
namespace {

constexpr auto kLoggedRowsWarning = static_cast<WarningReason>(v1::WARNING_REASON_LOGGED_ROWS);

absl::StatusOr<int64_t> DecodeBound(const char* field, const std::string& text, int64_t open) {
  if (text.empty()) return open;
  if (text.ends_with('d') || text.ends_with('h')) {
    const std::optional<double> count = ParseNumber(text.substr(0, text.size() - 1));
    const double unit = kMicrosADay / (text.ends_with('d') ? 1.0 : 24.0);
    if (count && *count >= 0 && *count < 1e6)
      return NowMicros() - static_cast<int64_t>(*count * unit);
  }
  if (const std::optional<int64_t> time = ParseTimestamp(text)) return *time;
  return InvalidArgument(
      "{} is {}; give a date such as 2026-03-31, an RFC 3339 time, or a time ago such as 30d or "
      "12h",
      field, Quoted(text));
}

// The rows of one block that a query wants, and counts of the others.
class RowPicker {
 public:
  RowPicker(const LoggedQuery& query, int64_t labelled_by)
      : query_(query), labelled_by_(labelled_by) {}

  std::vector<uint32_t> Pick(const LogBlock& block) {
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < block.rows.rows(); ++row) {
      const int64_t labelled = block.labelled()[row];
      const int64_t time = block.times()[row];
      if (labelled == 0 || labelled > labelled_by_ || !query_.range.Holds(time)) continue;
      const bool trained = WasTrainedOn(time, labelled);
      trained_ += trained ? 1 : 0;
      if (!trained || !query_.leave_out_trained) rows.push_back(row);
    }
    for (const std::string& name : query_.needed) {
      if (rows.empty() || block.rows.Find(std::string(kInputPrefix) + name) ||
          block.rows.Find(std::string(kLabelPrefix) + name)) {
        continue;
      }
      lacking_ += std::exchange(rows, {}).size();
      lacked_ = name;
    }
    picked_ += rows.size();
    return rows;
  }

  absl::Status Finish(Warnings& warnings) const {
    std::vector<std::string> notes;
    if (lacking_ > 0) {
      notes.push_back(fmt::format("{} labelled rows are left out, as they were logged without {}",
                                  lacking_, Quoted(lacked_)));
    }
    if (trained_ > 0) {
      notes.push_back(fmt::format(query_.leave_out_trained
                                      ? fmt::runtime("{} labelled rows are left out, as {} was "
                                                     "trained on them")
                                      : fmt::runtime("{} of the rows flatter {}, which was trained "
                                                     "on them"),
                                  trained_, trainee_));
    }
    for (const std::string& note : notes) warnings.push_back({kLoggedRowsWarning, note});
    if (picked_ > 0) return absl::OkStatus();
    return absl::FailedPreconditionError(
        fmt::format("the log of {} has no labelled rows to use{}{}", query_.name,
                    notes.empty() ? "" : ": ", fmt::join(notes, ", and ")));
  }

 private:
  bool WasTrainedOn(int64_t time, int64_t labelled) {
    for (const Version* version : query_.versions) {
      for (const v1::LoggedSpan& span : version->provenance.trained_on_log) {
        if (labelled > span.labelled_by() || !TimeRange{span.since(), span.until()}.Holds(time) ||
            span.name() != query_.name) {
          continue;
        }
        if (trained_ == 0) trainee_ = fmt::format("{}@{}", version->id.name, version->id.number);
        return true;
      }
    }
    return false;
  }

  const LoggedQuery& query_;
  int64_t labelled_by_;
  size_t picked_ = 0;
  size_t trained_ = 0;
  size_t lacking_ = 0;
  std::string trainee_;
  std::string lacked_;
};

// The user knows a row by its id, and not by its place in a block.
absl::Status WithIds(const absl::Status& status, const LogBlock& block,
                     std::span<const uint32_t> rows) {
  std::vector<Fault> faults = FaultsOf(status);
  for (Fault& fault : faults) {
    if (fault.row == 0 || fault.row > rows.size()) continue;
    fault.cause = fmt::format("the logged row with the id {}: {}",
                              Quoted(CellText(block.ids(), rows[fault.row - 1])), fault.cause);
    fault.row = 0;
  }
  return faults.empty() ? status : StatusOf(faults);
}

}  // namespace

absl::StatusOr<TimeRange> DecodeRange(const v1::LogRange& range) {
  TimeRange times;
  ASSIGN_OR_RETURN(times.since, DecodeBound("since", range.since(), times.since));
  ASSIGN_OR_RETURN(times.until, DecodeBound("until", range.until(), times.until));
  if (times.since < times.until) return times;
  return InvalidArgument("the range of the log is empty: since must be before until");
}

absl::StatusOr<v1::LoggedSpan> ReadLoggedRows(Store& store, const LoggedQuery& query,
                                              absl::FunctionRef<absl::Status(const Table&)> take,
                                              Warnings& warnings) {
  LogState state;
  std::vector<BlockSummary> blocks;
  RETURN_IF_ERROR(store.Read([&](Transaction& transaction) -> absl::Status {
    PredictionLog log(transaction, query.name);
    ASSIGN_OR_RETURN(state, RequireLog(log));
    ASSIGN_OR_RETURN(blocks, log.Blocks(query.range));
    return absl::OkStatus();
  }));
  RowPicker picker(query, state.labelled_by);
  for (const BlockSummary& summary : blocks) {
    if (summary.labelled == 0) continue;
    absl::StatusOr<LogBlock> block;
    RETURN_IF_ERROR(store.Read([&](Transaction& transaction) {
      PredictionLog log(transaction, query.name);
      block = ReadBlock(log, summary);
      return absl::IsNotFound(block.status()) ? absl::OkStatus() : block.status();
    }));
    if (!block.ok()) continue;
    const std::vector<uint32_t> rows = picker.Pick(*block);
    if (rows.empty()) continue;
    ASSIGN_OR_RETURN(const Table table, Table::Create(block->AsSent(rows).columns()));
    RETURN_IF_ERROR(WithIds(take(table), *block, rows));
  }
  RETURN_IF_ERROR(picker.Finish(warnings));
  v1::LoggedSpan span;
  span.set_name(query.name);
  span.set_since(query.range.since);
  span.set_until(query.range.until);
  span.set_labelled_by(state.labelled_by);
  return span;
}

void AddSpan(const v1::LoggedSpan& span, std::vector<v1::LoggedSpan>& spans) {
  std::erase_if(spans, [&](const v1::LoggedSpan& other) {
    return other.name() == span.name() && other.since() >= span.since() &&
           other.until() <= span.until() && other.labelled_by() <= span.labelled_by();
  });
  spans.push_back(span);
}

}  // namespace linserve::server
