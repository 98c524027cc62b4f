#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/data/tally.h"
#include "core/features/derived.h"
#include "core/features/feature_spec.h"
#include "core/features/quantile_sketch.h"
#include "core/features/tokenizer.h"
#include "core/linalg/watch.h"

namespace linserve {

// What the maps need to know of one column's rows of weight above zero.
struct ColumnSummary {
  // Of the cells that are present: one for a number, one an element for dense vectors, and one for
  // every feature that a timestamp could give.
  std::vector<double> means;
  std::vector<double> weights;  // behind each mean
  // For timestamps, and for numbers under evenly spread Gaussians.
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  uint64_t phases = 0;  // a bit for each hour, weekday and month seen
  bool has_missing = false;
  // A category's levels, or a text's terms: for its default map, then in the spec's order.
  std::vector<Tally> tallies;
  QuantileSketch quantiles;  // of a number, or of a timestamp's days, where a map needs it
};

// What a spec's maps ask of a column's summary, beyond what its type always gets.
struct ColumnNeeds {
  bool range = false;
  bool quantiles = false;
  std::vector<TermRules> terms;  // one for each tally of a text
};

// All that fitting the maps needs of the rows. Summaries of parts merge into that of the whole.
struct TableSummary {
  double weight = 0;
  std::vector<ColumnSummary> columns;  // the schema's, then the derived ones
};

// The schema with a spec's derived columns, and how those follow.
struct AllColumns {
  static absl::StatusOr<AllColumns> Of(const FeatureSpec& spec, const Schema& inputs);

  Schema schema;
  std::vector<std::string> names;
  std::vector<Derivation> derivations;
  std::vector<std::vector<size_t>> mapped;  // the columns of each of the spec's maps
  std::vector<bool> replaced;  // for each column: whether a map replaces its default features
};

// `inputs` holds the schema's columns, as BindInputs gives them.
absl::StatusOr<TableSummary> Summarize(const FeatureSpec& spec, const Schema& schema,
                                       const Table& inputs, std::span<const double> weights,
                                       const Limits& limits, const Watch* watch);

// Whether a summary from outside has the shape and the values that Summarize can give.
bool IsSound(const TableSummary& summary, const FeatureSpec& spec, const Schema& schema);

// Both are sound for the same spec and schema.
void MergeSummaries(TableSummary& summary, TableSummary other);

}  // namespace linserve
