#pragma once

#include "core/smooth/smooth_term.h"
#include "core/smooth/working_rows.h"

namespace linserve::gam {

// What adding a term would gain in log marginal likelihood, at the variances that gain most.
struct Evidence {
  double gain = 0;
  Vector variances;
};

// From the present fit's `residuals`, as if the term's coordinates were independent.
Evidence EvidenceFor(const SmoothTerm& term, const OutputRows& residuals, const WorkingRows& rows);

}  // namespace linserve::gam
