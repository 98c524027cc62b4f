#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/base/warning.h"
#include "linserve/v1/live.pb.h"
#include "server/live/log_block.h"

namespace linserve::server {

absl::StatusOr<TimeRange> DecodeRange(const v1::LogRange& range);

// Which labelled rows of a log to read.
struct LoggedQuery {
  std::string name;
  TimeRange range;
  std::vector<std::string> needed;  // rows that were logged without one of these are left out
  std::vector<const Version*> versions;
  bool leave_out_trained = false;  // the rows that one of `versions` was trained on
};

// Gives `take` those rows, a block at a time, with their inputs and targets. It holds no
// transaction meanwhile. Returns the rows' span, and warns of those that it left out. Fails if
// there is none.
absl::StatusOr<v1::LoggedSpan> ReadLoggedRows(Store& store, const LoggedQuery& query,
                                              absl::FunctionRef<absl::Status(const Table&)> take,
                                              Warnings& warnings);

// Adds a span, and removes those that it covers.
void AddSpan(const v1::LoggedSpan& span, std::vector<v1::LoggedSpan>& spans);

}  // namespace linserve::server
