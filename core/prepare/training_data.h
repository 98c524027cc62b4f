#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/linalg/watch.h"
#include "core/loss/responses.h"
#include "core/model/spec.h"

namespace linserve {

// A table read as a spec asks: typed, checked and split into inputs, targets and weights. It keeps
// every row of the table, and those that take no part have weight zero.
struct TrainingData {
  // With `task`, `inputs` and `features` resolved. Maps name their columns, but may still hold
  // several degrees or counts. Labels in `loss` and `decision` are checked and spelled as
  // `classes`.
  Spec spec;
  Schema schema;
  Table inputs;  // the schema's columns, as FitFeatures and BuildFeatures take them

  std::vector<std::string> classes;  // sorted; those of rows that take part
  bool numeric_classes = false;
  Responses responses;  // as the table has them: without class weights, and in the user's units
  std::vector<uint32_t> active;  // the rows of weight above zero, in order; never empty

  // Each row's rank among the distinct values of the group or time column, or empty.
  std::vector<uint32_t> groups;
  std::vector<uint32_t> times;
  // For each column that the errors are clustered by: each row's cluster, numbered from 0.
  std::vector<std::vector<uint32_t>> clusters;
  // Whether some level's targets all lie where the link needs an infinite score.
  bool has_extreme_level = false;

  // Active rows with a cell so wild that their error alone would decide validation. Sorted.
  std::vector<uint32_t> wild_rows;

  Warnings warnings;

  std::span<const double> weights() const { return Span(responses.weights); }
  // A classifier's row's position in `classes`.
  size_t ClassOf(uint32_t row) const { return static_cast<size_t>(responses.targets(row, 0)); }
};

absl::StatusOr<TrainingData> ReadTrainingData(const Table& table, const Spec& spec,
                                              const Limits& limits, const Watch& watch = Watch());

}  // namespace linserve
