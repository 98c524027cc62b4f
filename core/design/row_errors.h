#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>

#include "core/model/readout.h"
#include "core/solve/leave_one_out.h"

namespace linserve {

// The sums of w, w^2, we and we^2 over `rows`, whose `scores` have the errors e. Several targets'
// errors are averaged, and their losses summed. `all` has every row, and w is its weight times
// `unit`.
Eigen::Array4d ErrorSums(const Readout& readout, const Responses& all,
                         std::span<const uint32_t> rows, const Matrix& scores, double unit);
MeanError MeanOf(Eigen::Array4d sums);

// The mean validation error of `scores`, which belong to `rows`.
MeanError MeanErrorOf(const Readout& readout, const Responses& all, std::span<const uint32_t> rows,
                      const Matrix& scores);

// Adds up part(first, count) over short runs of `rows` rows with `outputs` scores each. The result
// does not depend on the number of threads.
Matrix SumOverRuns(size_t rows, size_t outputs, const Matrix& zero,
                   absl::FunctionRef<Matrix(Index first, Index count)> part);

}  // namespace linserve
