#pragma once

#include "core/design/job.h"

namespace linserve {

// Fixes a parameter that the spec leaves open, so that it agrees with the fit that it leads to:
// Huber's delta at 1.345 robust deviations of the residuals, or theta by maximum likelihood.
absl::Status EstimateLossParameter(Job& job);

}  // namespace linserve
