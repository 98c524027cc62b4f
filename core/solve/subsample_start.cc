#include "core/solve/subsample_start.h"

#include <vector>

#include "core/solve/methods.h"

namespace linserve {

Coefficients SubsampleStart(const LocalObjective& objective, const Coefficients& start,
                            double curvature) {
  // A sample's optimum is about coefficients / (2 rows) above the true one.
  constexpr Index kRowsPerCoefficient = 200;
  constexpr Index kLeastThinning = 16;
  constexpr Index kRun = 16;  // neighbouring rows share cache lines
  const DesignMatrix& x = objective.x;
  const Index thinning = x.rows() / std::max<Index>(kRowsPerCoefficient * start.size(), 10'000);
  if (thinning < kLeastThinning) return start;

  std::vector<uint32_t> positions;
  std::vector<uint32_t> rows;
  for (Index first = 0; first + kRun <= x.rows(); first += thinning * kRun) {
    for (Index i = first; i < first + kRun; ++i) {
      positions.push_back(i);
      rows.push_back(x.block_rows()[i]);
    }
  }
  const DesignMatrix sample = x.Sample(rows);
  Responses responses = objective.responses.Rows(positions);
  responses.weights /= responses.weights.sum();
  // A sample may be separable where the whole is not. One row's worth of ridge keeps it in bounds.
  Penalty penalty = objective.penalty;
  penalty.l2.array() += 0.25 * curvature / static_cast<double>(sample.rows());
  const LocalObjective of_sample(sample, objective.loss, responses, penalty, objective.fit);
  // The sample's own error is larger than this tolerance.
  return Descend(of_sample, start, *FactoringNewton(/*joint=*/false, {}),
                 {.tolerance = 1e-2, .max_iterations = 8})
      .coefficients;
}

}  // namespace linserve
