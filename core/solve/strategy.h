#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/solve/descent.h"
#include "core/solve/problem.h"

// The choice of solver, from the shape of a problem.
namespace linserve {

// Whether a features x features matrix is worth forming and factoring. Otherwise solvers use only
// products with X.
bool UsesHessian(const Problem& problem, bool penalised);

// Whether the problem is least squares for the direct solver.
bool SolvesDirectly(const Problem& problem, bool penalised);

// The Newton method that suits the problem. Its distance to the optimum is the most reliable.
// `pinned` columns depend on others.
std::unique_ptr<Method> NewtonFor(const Problem& problem, const Penalty& penalty,
                                  const std::vector<Index>& pinned);

// Minimises one of the problem's objectives with the solver that its spec asks for, or else the
// fastest. `stopping` needs no iteration cap.
Solution Minimize(const Problem& problem, const Objective& objective, Weights start,
                  const std::vector<Index>& pinned, Stopping stopping);

// The most memory that solving takes beside the problem itself, roughly.
double SolverBytes(const Problem& problem, bool penalised);

}  // namespace linserve
