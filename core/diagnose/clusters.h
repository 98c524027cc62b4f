#pragma once

#include <vector>

#include "core/diagnose/sandwich.h"

namespace linserve {

// The number of clusters among a fit's kept rows, in the column that has the fewest. 0 without any.
size_t FewestClusters(const Job& job, const Fit& fit);

// For each level, whether its kept rows all lie in one of `clusters`, so that their residuals
// cancel there. With no `clusters`, each row is its own.
std::vector<bool> LevelsWithinOneCluster(const DesignMatrix& x, const Category& category,
                                         std::span<const uint32_t> clusters, const Fit& fit);

// The sandwich of the job's clusters. With two columns it is the sum of each one's, less that of
// their intersections (Cameron, Gelbach and Miller). It needs all the rows.
absl::StatusOr<SandwichSums> SumClusteredSandwich(const Job& job, const FittedRows& rows,
                                                  const Covariance& inverse);

}  // namespace linserve
