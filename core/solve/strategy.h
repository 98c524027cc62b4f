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

// How many passes are worth risking on a ridge before its Gram matrix is formed: what that would
// cost, or none if they could hardly be enough.
Index PassesBeforeGram(const Problem& problem);

// The spec's limit, or the solver's default.
size_t MostIterations(const Problem& problem);

// The problem's own rows, with the solvers that suit rows in memory. It refers to `problem`.
std::unique_ptr<RowAccess> LocalRowAccess(const Problem& problem);

// Whether several problems like this one, such as folds, are solved one after another. Each then
// fills the cores, and their scores would take much memory together.
bool SolvedInTurn(const Problem& problem);

// The most memory that solving `count` problems like this one takes beside them, roughly.
double SolverBytes(const Problem& problem, bool penalised, size_t count = 1);

}  // namespace linserve
