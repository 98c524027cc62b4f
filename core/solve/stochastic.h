#pragma once

#include "core/solve/descent.h"
#include "core/solve/local_objective.h"
#include "core/solve/solver_spec.h"

// Solvers that go through the rows in a seeded order. An iteration is one epoch.
namespace linserve {

// Mini-batch stochastic gradient descent, with the penalty applied as decay. It returns the best of
// the epochs' mean iterates. `curvature` is the loss's typical one, which sets the first step.
// `judge` measures the distance to the optimum. It is null for a loss without curvature, where the
// gain over the second half of the epochs stands in.
Solution StochasticDescent(const LocalObjective& objective, Coefficients start,
                           const SolverSpec& spec, double curvature, Method* judge,
                           const Stopping& stopping);

// The perceptron algorithm from zero, with the penalty applied as decay after each epoch. It
// returns the coefficients that made the fewest mistakes. The measure is the share of those, and it
// has converged where there are none.
Solution RunPerceptron(const LocalObjective& objective, const SolverSpec& spec,
                       const Stopping& stopping);

}  // namespace linserve
