#pragma once

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/solve/fitter.h"

namespace linserve {

// What a plain fit's residuals say of giving its numbers curves.
struct CurveGain {
  double share = 0;  // of the loss that would go, counting only columns that are far beyond chance
  double z = 0;      // by how many standard deviations all columns together are beyond chance
};

// It reads at most `most_rows` of the design's rows.
CurveGain GainOfCurves(const Job& job, const Design& design, const Solution& fit, size_t most_rows);

}  // namespace linserve
