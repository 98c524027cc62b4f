#pragma once

#include <cstdint>

#include "linserve/v1/live.pb.h"
#include "server/registry/prediction_log.h"

namespace linserve::server {

// A log's settings, sums and days.
absl::Status DescribeLog(PredictionLog& log, const LogState& state, v1::PredictionLog& message);

// Where a listing stands.
struct ListingPlace {
  int64_t columns = 0;  // of the log's layout, which may grow meanwhile; 0 on the first page
  int64_t block = 0;    // the last one listed, or 0 after the last page
};

// Lists the next block's rows within the range, and moves the place on.
absl::Status ListRows(PredictionLog& log, const TimeRange& range, ListingPlace& place,
                      v1::ListLoggedRowsResponse& page);

}  // namespace linserve::server
