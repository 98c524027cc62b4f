#include "core/train/later_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/take_rows.h"

namespace linserve {
namespace {

using TimedRows = std::vector<std::pair<double, uint32_t>>;

// Those of the rows that have a time, from the earliest on.
TimedRows InOrderOfTime(const Cells& cells, const std::vector<uint32_t>& rows) {
  TimedRows timed;
  for (const uint32_t row : rows) {
    if (const double time = OrderedCell(cells, row); !std::isnan(time))
      timed.emplace_back(time, row);
  }
  std::ranges::sort(timed);
  return timed;
}

std::vector<uint32_t> RowsBetween(TimedRows::const_iterator first, TimedRows::const_iterator end) {
  std::vector<uint32_t> rows;
  for (; first != end; ++first) rows.push_back(first->second);
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

void AdvanceLastTime(const TrainingData& data, LaterSpread& later) {
  const Cells& times = data.inputs.columns()[later.column].cells;
  for (const uint32_t row : data.active)
    later.last_time = std::fmax(later.last_time, OrderedCell(times, row));
}

absl::StatusOr<LaterRows> ScoreLaterRows(const Job& job, size_t features, const Refit& refit) {
  constexpr size_t kFewestRows = 40;
  // So many rows show what time does, and keep the refits of a large table cheap.
  const size_t enough = std::max<size_t>(20'000, 50 * features);
  const TrainingData& data = job.data;
  LaterRows later;
  MemoryClaim memory = ClaimOn(&job.watch);
  TimedRows timed;
  for (size_t c = 0; c < data.schema.size() && data.times.empty(); ++c) {
    if (data.schema[c].type != ColumnType::kTimestamp) continue;
    RETURN_IF_ERROR(
        memory.Resize((80.0 + 16.0 * job.outputs()) * std::min(enough, data.active.size())));
    // Of several times, such as a birth and a sale, the latest is that of the row itself.
    TimedRows own = InOrderOfTime(data.inputs.columns()[c].cells, SampleRows(data.active, enough));
    if (own.size() < kFewestRows ||
        (!timed.empty() && own[own.size() / 2] < timed[timed.size() / 2]))
      continue;
    timed = std::move(own);
    later.reach.column = c;
  }
  if (timed.empty()) return later;
  later.reach.last_time = timed[0].first;
  AdvanceLastTime(data, later.reach);
  // Each fit ends with all the rows of one time, and scores up to a quarter of the rows after it.
  const auto after = [&](size_t eighths) {
    return std::ranges::upper_bound(timed, timed[eighths * timed.size() / 8 - 1].first, {},
                                    &TimedRows::value_type::first);
  };
  for (const size_t eighths : {4, 5, 6}) {
    const Fold fold{RowsBetween(timed.begin(), after(eighths)),
                    RowsBetween(after(eighths), after(eighths + 2))};
    if (fold.validation.empty()) continue;
    const absl::StatusOr<Matrix> scores = refit(fold);
    RETURN_IF_ERROR(job.Alive());
    if (absl::IsResourceExhausted(scores.status())) return scores.status();
    if (!scores.ok()) continue;  // these rows pose no problem
    later.sample.Append(fold.validation, *scores);
    later.reach.horizon = after(eighths + 2)[-1].first - after(eighths)[-1].first;
  }
  return later;
}

}  // namespace linserve
