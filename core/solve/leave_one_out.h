#pragma once

#include <vector>

#include "core/solve/problem.h"

namespace linserve {

// A weighted mean over rows, and its standard error.
struct MeanError {
  double mean = 0;
  double spread = 0;
};

struct RidgeErrors {
  MeanError training;
  MeanError left_out;
};

// The squared error of ridge regression, averaged over targets, at each of `lambdas` (all above
// zero): on the rows fitted, and on each row when it alone is left out. `gram` is [X Y]'D[X Y]. It
// takes one eigendecomposition and one pass. `copies` is empty or has, for each row, the weight
// that leaves with it as a multiple of its own, or 0 if the row is never left out.
std::vector<RidgeErrors> LeaveOneOutErrors(const Problem& problem, const Matrix& gram,
                                           const std::vector<double>& lambdas,
                                           const Vector& copies = {});

// Each row's scores when it is left out, at one lambda. `scores` are those of the whole fit.
Matrix LeftOutScores(const Problem& problem, const Matrix& gram, double lambda,
                     const Matrix& scores, const Vector& copies);

// The memory that either takes beside the Gram matrix, for the narrowest form of this problem.
double LeaveOneOutBytes(const Problem& problem);

}  // namespace linserve
