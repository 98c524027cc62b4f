#pragma once

#include "core/validate/search.h"

namespace linserve {

// Further fits around the chosen one. Each needs the rows in memory, and the choice's design.

// Makes room for the fits below before the chosen one starts. `path` claims a lasso's path.
absl::Status ReserveRefits(const Job& job, const Choice& choice, MemoryClaim& path);

// Gives a regression the residuals that conformal intervals are read from, unless its exact ones
// hold.
absl::Status AddResidualQuantiles(const Job& job, const Choice& choice, const Fit& fit,
                                  Model& model);

// Where validation compared lambdas under an L1 penalty: fits all rows at each of them, and counts
// each candidate's coefficients there. The final fit then starts from its own step.
std::vector<PathStep> FollowLassoPath(const Job& job, Choice& choice);
// Stores that path, with the final fit in that step's place.
void AddLassoPath(const Job& job, const Choice& choice, const Fit& fit, std::vector<PathStep> path,
                  Model& model);

}  // namespace linserve
