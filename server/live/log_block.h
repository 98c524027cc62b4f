#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/table.h"
#include "server/live/answers.h"
#include "server/registry/prediction_log.h"
#include "server/registry/version.h"

namespace linserve::storage::v1 {
class LogBlock;
}  // namespace linserve::storage::v1

namespace linserve::server {

// Some rows of a log, which one version predicted on one day. They are one table, so that the same
// code joins, thins and stores them all. Beside `time`, `id`, `labelled` and `scores`, its columns
// are outputs, labels and inputs, whose names have these prefixes. Labels are text.
inline constexpr std::string_view kOutputPrefix = "out:";
inline constexpr std::string_view kLabelPrefix = "label:";
inline constexpr std::string_view kInputPrefix = "in:";

struct LogBlock {
  const Buffer<int64_t>& times() const;
  const Cells& ids() const;  // missing for a row that came without one
  // When each row's first label was stored, or 0 without one.
  const Buffer<int64_t>& labelled() const;
  // Some of the rows, with their inputs and labels under the user's names.
  Table AsSent(std::span<const uint32_t> positions) const;
  // Whether the other's rows can join these.
  bool Matches(const LogBlock& other) const;

  int64_t number = 0;  // 0 until it is stored
  int64_t bytes = 0;   // as it was stored
  int64_t version = 0;
  Table rows;
  // With the readout. Once the block has been read, it also owns the numbers of `rows`.
  std::shared_ptr<const storage::v1::LogBlock> message;
};

// What is known of some rows once they have been scored again.
struct PredictedRows {
  const Table& inputs;
  std::string id_column;
  bool id_is_input = false;
  std::vector<int64_t> times;
  std::vector<int32_t> labels;  // as they were sent, which a request's own rule may have decided
  const Answers& served;
  const Answers* shadow = nullptr;
  int64_t shadow_version = 0;
};
absl::StatusOr<LogBlock> MakeBlock(const Version& version, PredictedRows predicted);

// NOT_FOUND if there is no such block.
absl::StatusOr<LogBlock> ReadBlock(PredictionLog& log, const BlockSummary& summary);
// Stores it under its number, which is free, and sets its `bytes`.
absl::Status WriteBlock(PredictionLog& log, LogBlock& block);

// Each row's entry in a block's ids, which can be searched without reading its rows.
struct IdEntry {
  uint64_t hash = 0;
  int64_t time = 0;
  int64_t labelled = 0;
};
absl::StatusOr<std::vector<IdEntry>> ReadIds(PredictionLog& log, int64_t block);

}  // namespace linserve::server
