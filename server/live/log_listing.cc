#include "server/live/log_listing.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/time/time.h>

#include "server/live/cell_text.h"
#include "server/live/log_writer.h"

namespace linserve::server {
namespace {

// Names the page's columns, and returns each one's name in a block. The version's is empty.
std::vector<std::string> ChooseListedColumns(std::span<const v1::InputColumn* const> layout,
                                             v1::ListLoggedRowsResponse& page) {
  std::vector<std::string> sources;
  std::set<std::string> taken;
  const auto add = [&](std::string source, std::string name, v1::ColumnType type) {
    while (!taken.insert(name).second) name.insert(0, "input_");
    sources.push_back(std::move(source));
    page.add_columns(name);
    page.add_types(type);
  };
  add("time", "time", v1::COLUMN_TYPE_TIMESTAMP);
  add("id", "id", v1::COLUMN_TYPE_CATEGORY);
  add("", "version", v1::COLUMN_TYPE_NUMBER);
  const bool one_target = std::ranges::count_if(layout, [](const v1::InputColumn* column) {
                            return column->name().starts_with(kLabelPrefix);
                          }) == 1;
  for (const std::string_view prefix : {kOutputPrefix, kLabelPrefix, kInputPrefix}) {
    for (const v1::InputColumn* column : layout) {
      if (!column->name().starts_with(prefix)) continue;
      std::string name = column->name().substr(prefix.size());
      if (prefix == kLabelPrefix) name = one_target ? "label" : fmt::format("label_{}", name);
      add(column->name(), std::move(name), column->type());
    }
  }
  if (!layout.empty()) return sources;
  for (const char* name : {"prediction", "label"}) add("none", name, v1::COLUMN_TYPE_CATEGORY);
  return sources;
}

}  // namespace

absl::Status DescribeLog(PredictionLog& log, const LogState& state, v1::PredictionLog& message) {
  message.mutable_settings()->set_id_column(state.id_column);
  message.mutable_settings()->set_keep_days(state.keep_days);
  message.mutable_settings()->set_max_bytes(state.max_bytes);
  message.set_running(state.stopped == 0);
  message.set_bytes(state.bytes);
  message.set_dropped_rows(state.dropped);
  ASSIGN_OR_RETURN(const std::vector<BlockSummary> days, log.Days());
  for (const BlockSummary& sums : days) {
    message.set_rows(message.rows() + sums.rows);
    message.set_labelled_rows(message.labelled_rows() + sums.labelled);
    v1::LogDay& day = *message.add_days();
    day.set_day(
        absl::FormatTime("%Y-%m-%d", absl::FromUnixMicros(sums.earliest), absl::UTCTimeZone()));
    day.set_version(sums.version);
    day.set_rows(sums.rows);
    day.set_labelled_rows(sums.labelled);
    day.set_metric(sums.metric);
    if (sums.weight > 0) day.set_error(sums.error / sums.weight);
    if (sums.validation >= 0) day.set_validation_error(sums.validation);
  }
  return absl::OkStatus();
}

absl::Status ListRows(PredictionLog& log, const TimeRange& range, ListingPlace& place,
                      v1::ListLoggedRowsResponse& page) {
  ASSIGN_OR_RETURN(const LogState state, RequireLog(log));
  v1::Schema layout;
  layout.ParseFromString(state.layout);
  if (place.columns == 0 || place.columns > layout.inputs_size())
    place.columns = layout.inputs_size();
  const std::vector<std::string> sources =
      ChooseListedColumns({layout.inputs().data(), static_cast<size_t>(place.columns)}, page);
  ASSIGN_OR_RETURN(const std::vector<BlockSummary> next, log.Blocks(range, place.block, 2));
  place.block = next.size() < 2 ? 0 : next[0].number;
  if (next.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const LogBlock block, ReadBlock(log, next[0]));
  std::vector<const Column*> columns;
  columns.reserve(sources.size());
  for (const std::string& source : sources) columns.push_back(block.rows.Find(source));
  for (size_t row = 0; row < block.rows.rows(); ++row) {
    for (size_t i = 0; i < columns.size() && range.Holds(block.times()[row]); ++i) {
      page.add_cells(sources[i].empty()      ? std::to_string(block.version)
                     : columns[i] != nullptr ? CellText(columns[i]->cells, row)
                                             : "");
    }
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
