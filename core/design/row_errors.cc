#include "core/design/row_errors.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/parallel.h"

namespace linserve {

Matrix SumOverRuns(size_t rows, size_t outputs, const Matrix& zero,
                   absl::FunctionRef<Matrix(Index, Index)> part) {
  constexpr Index kRun = 512;  // its temporaries stay in the first-level cache
  const auto sum_runs = [&](Index begin, Index end) {
    Matrix sum = zero;
    for (Index first = begin; first < end; first += kRun)
      sum += part(first, std::min(kRun, end - first));
    return sum;
  };
  return ParallelSum<Matrix>(0, rows, PartCount(100.0 * rows * outputs, 0), sum_runs,
                             [](Matrix& left, const Matrix& right) { left += right; });
}

Eigen::Array4d ErrorSums(const Readout& readout, const Responses& all,
                         std::span<const uint32_t> rows, const Matrix& scores, double unit) {
  const ErrorKind kind = readout.validation_error();
  const auto sum_run = [&](Index first, Index count) -> Matrix {
    const Responses responses = all.Rows(rows.subspan(first, count));
    const Matrix each = readout.Errors(kind, scores.middleRows(first, count), responses);
    const Vector errors =
        each.rowwise().sum() / (kind == ErrorKind::kTrainingLoss ? 1 : each.cols());
    const Vector w = responses.weights * unit;
    return Eigen::Vector4d(w.sum(), w.squaredNorm(), w.dot(errors), w.dot(errors.cwiseAbs2()));
  };
  return SumOverRuns(rows.size(), scores.cols(), Matrix::Zero(4, 1), sum_run);
}

MeanError MeanOf(Eigen::Array4d sums) {
  const double total = sums[0];
  sums /= total;
  return {.mean = sums[2],
          .spread = std::sqrt(std::max(0.0, sums[3] - sums[2] * sums[2]) * sums[1] / total)};
}

MeanError MeanErrorOf(const Readout& readout, const Responses& all, std::span<const uint32_t> rows,
                      const Matrix& scores) {
  // Weights relative to the first, whose squares cannot overflow.
  return MeanOf(ErrorSums(readout, all, rows, scores, 1 / all.weights[rows.front()]));
}

}  // namespace linserve
