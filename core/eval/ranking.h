#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/eval/evaluation.h"
#include "core/eval/sampling.h"

namespace linserve {

struct RankedRow {
  double key = 0;
  double weight = 0;  // positive for a row of the class, negative for any other
};

// How well a key ranks one class above the others. Rows with equal keys count as one step.
struct Ranking {
  Metric roc_auc;  // needs rows of both kinds
  Metric pr_auc;   // needs rows of the class
  Curve curve;     // empty without both kinds
};

// The curve has at most `points` points, which is 0 or at least 2. Its thresholds are keys.
Ranking Rank(std::vector<RankedRow> rows, size_t points);

// The 95% interval of the ROC area, by DeLong's variance on the scale of log odds. It needs two
// rows of each kind, and an area that varies. `groups` has each row's, or is empty.
std::optional<Interval> RocInterval(const std::vector<RankedRow>& rows,
                                    std::span<const GroupKeys> groups, WeightMeaning weights_are);

}  // namespace linserve
