#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/data/table.h"
#include "core/prepare/training_data.h"

namespace linserve {

// Given the targets and weights in `data`: chooses and types the input columns, and records the
// choices in the spec.
absl::Status ReadInputs(const Table& table, const Limits& limits, const Watch& watch,
                        TrainingData& data);

// One column's distinct cells and their counts, which decide its type as its rows would.
struct ColumnSample {
  Table table;
  std::vector<double> counts;
};
using ColumnSampler = std::function<absl::StatusOr<ColumnSample>(const std::string& name)>;

// The same for rows that are elsewhere. `names` has the columns, and `data.inputs` gets no rows.
absl::Status ReadInputs(const Table& names, const ColumnSampler& sample_of, const Limits& limits,
                        TrainingData& data);

}  // namespace linserve
