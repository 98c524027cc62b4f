#pragma once

#include <memory>

#include "core/distributed/cluster.h"
#include "core/solve/problem.h"
#include "core/solve/row_access.h"

namespace linserve {

// Refuses an L1 term where the Hessian is too large to send.
absl::Status CheckSolvableRemotely(const Problem& problem);

// The memory that solving takes in this process, roughly.
double RemoteSolverBytes(const Problem& problem);

// Access to the rows on `cluster`, with the solvers that need the fewest passes. `design` is a pass
// with the members that all of the problem's share. `cluster` and `problem` outlive the result.
// With an `origin`, Minimize works on the change from those coefficients, and penalises that.
// If `sample` has rows, their fit takes the place of a cold start.
std::unique_ptr<RowAccess> RemoteRowAccess(Cluster& cluster, Pass design, const Problem& problem,
                                           Coefficients origin = {},
                                           std::unique_ptr<Cluster> sample = nullptr);

}  // namespace linserve
