#pragma once

#include <functional>
#include <vector>

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/diagnose/fit_totals.h"
#include "core/diagnose/sandwich.h"
#include "core/model/model.h"
#include "core/solve/fitter.h"

namespace linserve {

// Sums the sandwich of one of a fit's columns of targets, wherever the rows are.
using SandwichSummer =
    std::function<absl::StatusOr<SandwichSums>(const Fit&, Index which, const Covariance& inverse)>;

// The one for a design's own rows. It refers to its arguments.
SandwichSummer SandwichOfRows(const Job& job, const Design& design);

// Gives the model its standard errors, or its summary the reason why it has none. That reason is a
// refusal where the spec asks for a kind of errors.
absl::Status AddUncertainty(const Job& job, const Design& design, const Fit& fit,
                            const FitTotals& totals, const SandwichSummer& sum_sandwich,
                            Model& model);

// Whether Student's prediction intervals suit an unpenalised fit, provided that its rows have one
// spread.
bool MayHaveExactIntervals(const Job& job);

// The positions in `basis.dependent` of all but the reference levels. Those depend on the intercept
// by design.
std::vector<Index> SurprisingDependences(const DesignMatrix& x, const Factorization& basis);

}  // namespace linserve
