#pragma once

#include "core/curves/term.h"
#include "core/curves/working_rows.h"

namespace linserve::curves {

// What adding a term would gain in log marginal likelihood, at the variances that gain most.
struct Evidence {
  double gain = 0;
  Vector variances;
};

// From the present fit's `residuals`, as if the term's coordinates were independent.
Evidence EvidenceFor(const Term& term, const OutputRows& residuals, const WorkingRows& rows);

}  // namespace linserve::curves
