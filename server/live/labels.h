#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "core/model/model.h"
#include "linserve/v1/live.pb.h"
#include "server/live/log_writer.h"

namespace linserve::server {

// The outcomes that one call brings, by id.
class Labels {
 public:
  // The labels must be targets that `model` could be evaluated on. It must outlive this.
  Labels(const Model& model, std::string id_column);

  absl::Status Add(const Table& table);
  size_t bytes() const { return bytes_; }

  // Gives logged rows their labels. It may run again, for the ids that it did not find.
  absl::Status Join(Store& store, const std::string& name);
  bool all_found() const;
  void Report(v1::LabelResponse& response) const;

 private:
  enum class Outcome : uint8_t { kUnknown, kAdded, kCorrected, kUnchanged };
  struct Label {
    std::string id;
    Outcome outcome = Outcome::kUnknown;
    int64_t block = 0;  // with `entry`, the row that it joins
    IdEntry entry;
  };

  absl::Status FindRows(PredictionLog& log, const std::vector<BlockSummary>& blocks);
  absl::Status JoinBlock(LogWriter& writer, const BlockSummary& summary);

  const Model& model_;
  Spec spec_;  // the model's, without offsets
  std::string id_column_;
  std::vector<Label> labels_;
  std::vector<std::string> texts_;                 // labels x targets
  absl::flat_hash_map<uint64_t, size_t> by_hash_;  // positions in `labels_`
  size_t repeated_rows_ = 0;
  size_t empty_rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace linserve::server
