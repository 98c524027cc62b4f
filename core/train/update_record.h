#pragma once

#include <vector>

#include "core/design/job.h"
#include "core/linalg/design_matrix.h"

namespace linserve {

// What an update came from. Scores are those of the job's active rows.
struct UpdateFacts {
  const Model& before;
  const std::vector<Index>& places;  // of its features among the new model's
  double forget;
  double share;  // of the earlier rows in the weight of all
  const DesignMatrix& x;
  const Matrix& scores;
  const Matrix& held_scores;  // from fits that did not see the row
};

// Gives an updated model all that describes its rows: the summary, totals, intervals, drift
// baseline and warnings.
absl::Status AddUpdateRecord(const Job& job, const UpdateFacts& facts, Model& model);

}  // namespace linserve
