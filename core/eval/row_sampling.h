#pragma once

#include <string>
#include <vector>

#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/eval/sampling.h"
#include "core/model/spec.h"

namespace linserve {

// What a request says of how its rows were drawn.
struct SamplingOptions {
  std::string weight_column;
  WeightMeaning weights_are = WeightMeaning::kUnspecified;
  bool plain_rows = false;
};

// The weights and groups of rows that are scored: those that the options name, and otherwise the
// columns that had those roles in training, if the first table has them. A later table may lack
// them, as a part of a log can. Its rows then weigh 1, and each is a group.
class RowSampling {
 public:
  // The first of the specs that has a role gives it.
  RowSampling(const SamplingOptions& options, const std::vector<const Spec*>& specs);

  WeightMeaning meaning() const { return meaning_; }
  // The columns that Read may look at.
  std::vector<std::string> Columns() const;

  struct Rows {
    std::vector<double> weights;
    std::vector<GroupKeys> groups;  // of each row, or none
  };
  absl::StatusOr<Rows> Read(const Table& table);

  // Of training's columns that the rows lacked.
  const Warnings& warnings() const { return warnings_; }

 private:
  // Warns once if it does.
  bool Lacks(const Table& table, const std::string& column, const char* role, const char* effect);

  SamplingOptions options_;
  std::string weight_column_;
  std::vector<std::string> group_columns_;  // up to two
  WeightMeaning meaning_;
  size_t rows_ = 0;  // so far
  Warnings warnings_;
};

}  // namespace linserve
