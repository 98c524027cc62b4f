#include "core/features/feature_map.h"

#include <algorithm>
#include <cmath>

#include "core/data/spelling.h"
#include "core/linalg/parallel.h"

namespace linserve {

absl::Status MapInputs::ReportUnseen(size_t position, const std::string& finding,
                                     const std::string& treatment) const {
  if (warnings == nullptr) return absl::OkStatus();
  const std::string cause = fmt::format("column {} has {}", Quoted(names[position]), finding);
  if (unseen == UnseenLevels::kRefuse || std::ranges::count(closed, position) > 0) {
    return Refusal(FaultReason::kUnseenLevel, "{}; the model was trained to refuse unseen levels",
                   cause)
        .In(names[position]);
  }
  warnings->push_back({WarningReason::kUnseenLevel, cause + "; " + treatment, {names[position]}});
  return absl::OkStatus();
}

absl::Status MapInputs::ReportMissing(size_t position, size_t row) const {
  if (warnings == nullptr) return absl::OkStatus();
  const Column& cells = column(position);
  if (std::ranges::count(required, position) > 0) {
    return BadCell(cells.name, RowNumber(row),
                   "a value is missing, and the model has nothing to put in its place");
  }
  warnings->push_back(
      {.reason = WarningReason::kMissingValue,
       .message = fmt::format(
           "column {} was complete in training but has missing cells (first in row {}); they are "
           "scored as {}",
           Quoted(cells.name), RowNumber(row),
           std::holds_alternative<Strings>(cells.cells) ? "no level" : "the training mean"),
       .columns = {cells.name},
       .row = RowNumber(row)});
  return absl::OkStatus();
}

bool HasType(const Schema& columns, size_t position, ColumnType type) {
  return position < columns.size() && columns[position].type == type;
}

void MapInputs::ForRowRuns(size_t work_per_row,
                           absl::FunctionRef<void(size_t, size_t)> body) const {
  const size_t runs = std::min(rows(), PartCount(static_cast<double>(rows()) * work_per_row, 0));
  ParallelFor(runs, [&](size_t run) {
    if (Alive().ok()) body(rows() * run / runs, rows() * (run + 1) / runs);
  });
}

}  // namespace linserve
