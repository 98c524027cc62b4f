#pragma once

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/solve/fitter.h"

namespace linserve {

// About what share of a plain fit's loss would go if its numbers had curves, counting only what is
// far beyond chance. It reads at most `most_rows` of the design's rows.
double CurveGain(const Job& job, const Design& design, const Solution& fit, size_t most_rows);

}  // namespace linserve
