#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/design/job.h"
#include "core/linalg/matrix.h"

namespace linserve {

// Platt scaling: for each output, the sigmoid that best turns the scores of `rows` into
// probabilities. The scores come from fits that did not see those rows.
std::vector<Calibration> Calibrate(const Job& job, std::span<const uint32_t> rows,
                                   const Matrix& scores);

}  // namespace linserve
