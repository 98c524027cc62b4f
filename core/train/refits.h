#pragma once

#include "core/validate/search.h"

namespace linserve {

// Further fits around the chosen one. Each needs the rows in memory, and the choice's design.

// Gives a regression without exact intervals the residuals that conformal ones are read from.
void AddResidualQuantiles(const Job& job, const Choice& choice, const Fit& fit, Model& model);

// Where validation compared lambdas under an L1 penalty: fits all rows at each of them, stores that
// path, and counts each candidate's coefficients on it.
void AddLassoPath(const Job& job, const Choice& choice, const Fit& fit, Model& model);

// Fixes Huber's delta at 1.345 robust deviations of the residuals of the fit that it leads to.
absl::Status EstimateResidualScale(Job& job);

}  // namespace linserve
