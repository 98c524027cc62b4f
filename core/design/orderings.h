#pragma once

#include <vector>

#include "core/base/status.h"
#include "core/features/feature_set.h"
#include "core/features/grid.h"
#include "core/solve/ordered.h"

namespace linserve {

// What the values of one table must obey to follow the spec's directions. They start at `first`.
std::vector<Ordering> OrderingsOfTable(const FeatureSpec& spec, const Grid& grid, ColumnNames names,
                                       Index first = 0);

// What the coefficients must obey so that every term, and so the whole score, follows the spec's
// directions.
std::vector<Ordering> AllOrderings(const FeatureSpec& spec, const FeatureSet& features);

// The same, but it refuses more than the solver can take.
absl::StatusOr<std::vector<Ordering>> OrderingsOf(const FeatureSpec& spec,
                                                  const FeatureSet& features);

}  // namespace linserve
