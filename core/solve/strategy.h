#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/solve/descent.h"
#include "core/solve/local_objective.h"
#include "core/solve/problem.h"
#include "core/solve/row_access.h"

// The choice of solver, from the shape of a problem.
namespace linserve {

// Whether a features x features matrix is worth forming and factoring. Otherwise solvers use only
// products with X.
bool UsesHessian(const Problem& problem, bool penalised);

// Whether softmax forms the Hessian of all classes together, and not only each class's block.
bool UsesJointHessian(const Problem& problem, bool penalised);
// Whether a fit under an L2 term alone is by L-BFGS.
bool RidgeUsesLbfgs(const Problem& problem);

// How many passes are worth risking on a ridge before its Gram matrix is formed: what that would
// cost, or none if they could hardly be enough.
Index PassesBeforeGram(const Problem& problem);

// The spec's limit, or the solver's default.
size_t MostIterations(const Problem& problem);

// The problem's own rows, with the solvers that suit rows in memory. It refers to `problem`.
std::unique_ptr<RowAccess> LocalRowAccess(const Problem& problem);

}  // namespace linserve
