#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/design/job.h"
#include "core/linalg/matrix.h"
#include "core/solve/leave_one_out.h"

namespace linserve {

// The errors that training reports, and compares candidates by.
enum class ErrorKind { kSquared, kLogLoss, kTrainingLoss, kZeroOne };

// Squared error for regression, log loss where there are probabilities, else the training loss. The
// perceptron's is least for tiny weights, so it is judged by its mistakes.
ErrorKind ValidationErrorKind(const Job& job);

// The name of the same figure in an evaluation.
const char* NameOf(ErrorKind kind);

// The sums of w, w^2, we and we^2 over `rows`, whose `scores` have the errors e in the solver's
// units. `weights` has every row, and w is its entry times `unit`.
Eigen::Array4d ErrorSums(ErrorKind kind, const Job& job, const Link& link,
                         std::span<const uint32_t> rows, const Matrix& scores,
                         const std::vector<double>& weights, double unit);
MeanError MeanOf(Eigen::Array4d sums);

// The mean error of `scores`, which belong to `rows`, in the solver's units. `weights` has every
// row.
MeanError MeanErrorOf(ErrorKind kind, const Job& job, const Link& link,
                      std::span<const uint32_t> rows, const Matrix& scores,
                      const std::vector<double>& weights);

}  // namespace linserve
