#include "core/solve/subsample_start.h"

#include <vector>

#include "core/solve/methods.h"

namespace linserve {

Coefficients SubsampleStart(const LocalObjective& objective, const Coefficients& start) {
  // A sample's optimum is about coefficients / (2 rows) above the true one.
  constexpr Index kRowsPerCoefficient = 200;
  constexpr Index kLeastThinning = 16;
  constexpr Index kRun = 16;  // neighbouring rows share cache lines
  const DesignMatrix& x = objective.x;
  const Index thinning = x.rows() / std::max<Index>(kRowsPerCoefficient * start.size(), 10'000);
  if (thinning < kLeastThinning) return start;

  std::vector<Index> positions;
  std::vector<uint32_t> rows;
  for (Index first = 0; first + kRun <= x.rows(); first += thinning * kRun) {
    for (Index i = first; i < first + kRun; ++i) {
      positions.push_back(i);
      rows.push_back(x.block_rows()[i]);
    }
  }
  const DesignMatrix sample = x.Sample(rows);
  const Vector targets = objective.targets(positions);
  const Vector row_weights =
      objective.row_weights(positions) / objective.row_weights(positions).sum();
  // A sample may be separable where the whole is not. One row's worth of ridge keeps it in bounds.
  Penalty penalty = objective.penalty;
  penalty.l2.array() += 0.25 / static_cast<double>(sample.rows());
  const auto newton = Newton("Newton", [](const Objective& of, const Point& point) {
    return BlockPreconditioner(of, point, {});
  });
  return Descend(LocalObjective{sample, objective.loss, targets, row_weights, penalty}, start,
                 *newton, {1e-2, 8})
      .coefficients;
}

}  // namespace linserve
