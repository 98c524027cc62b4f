#pragma once

#include "core/design/job.h"

namespace linserve {

// Fills the model's `term_spreads` from a sample of the job's rows. Monomials and a time's waves
// are so correlated that their own deviations say little about their sum's.
absl::Status MeasureTermSpreads(const Job& job, Model& model);

}  // namespace linserve
