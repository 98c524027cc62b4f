#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/design/job.h"
#include "core/model/uncertainty.h"

namespace linserve {

// What a regression's conformal intervals are read from: one table a target, or none if the rows
// are too few. `scores` are those of `rows`, in the solver's units, from fits that did not see
// them.
std::vector<ResidualQuantiles> TabulateResiduals(const Job& job, std::span<const uint32_t> rows,
                                                 const Matrix& scores,
                                                 const std::vector<double>& smearing);

}  // namespace linserve
