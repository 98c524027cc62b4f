#include "core/search/step_gain.h"

#include <cmath>
#include <vector>

#include "core/linalg/parallel.h"
#include "core/search/binned_rows.h"
#include "core/search/stagewise_rows.h"

namespace linserve::gam {

absl::StatusOr<double> MostGainOfSteps(const Job& job, const Layout& layout, const TermSum& smooth,
                                       std::span<const uint32_t> training) {
  constexpr size_t kRows = 100'000;
  constexpr size_t kBins = 128;
  const std::vector<uint32_t> variables = smooth.StrongestVariables();
  RETURN_IF_ERROR(
      job.Require(variables.size(), kRows * (64.0 * static_cast<double>(job.outputs()) + 48) +
                                        CallsAtOnce(static_cast<double>(variables.size())) * 24 *
                                            static_cast<double>(job.responses.rows())));
  ASSIGN_OR_RETURN(StagewiseRows rows, StagewiseRows::Of(job, layout, smooth, training, {}, kRows));
  Matrix& gradient = rows.scores;
  Matrix curvature(gradient.rows(), gradient.cols());
  const double loss = rows.loss.Evaluate(0, gradient, curvature);
  // For each variable: what a Newton step in each bin gains beyond chance, and its variance.
  Eigen::ArrayX2d gains = Eigen::ArrayX2d::Zero(std::ssize(variables), 2);
  ParallelFor(variables.size(), job.watch, [&](size_t v) {
    const BinnedVariable binned =
        BinnedVariable::Of(layout, variables[v], rows.rows, rows.training(), kBins);
    for (Index k = 0; k < gradient.cols(); ++k) {
      Eigen::ArrayX3d sums = Eigen::ArrayX3d::Zero(BinnedVariable::kMissing + 1, 3);
      for (Index i = 0; i < gradient.rows(); ++i) {
        const double slope = gradient(i, k);
        sums.row(binned.codes[i]) +=
            Eigen::RowVector3d(slope, slope * slope, curvature(i, k)).array();
      }
      const Eigen::ArrayXd scale = 0.5 / sums.col(2).max(1e-30);
      gains(static_cast<Index>(v), 0) += (scale * (sums.col(0).square() - sums.col(1))).sum();
      gains(static_cast<Index>(v), 1) += 2 * (scale * sums.col(1)).square().sum();
    }
  });
  RETURN_IF_ERROR(job.Alive());
  return (gains.col(0).max(0).sum() + 3 * std::sqrt(gains.col(1).sum())) / loss;
}

}  // namespace linserve::gam
