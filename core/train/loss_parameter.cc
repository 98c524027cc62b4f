#include "core/train/loss_parameter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/design/design_memory.h"
#include "core/design/row_errors.h"
#include "core/linalg/weighted_quantile.h"
#include "core/model/distributions.h"
#include "core/validate/search.h"

namespace linserve {
namespace {

// 1.345 deviations keep 95% of the efficiency of least squares where errors are normal. A deviation
// is the median size of a residual over that of a standard normal variable.
double DeltaOf(const Matrix& residuals, const Vector& weights) {
  constexpr double kNormalMedianSize = 0.6744897501960817;
  const Vector sizes = residuals.cwiseAbs().reshaped();
  const Vector each = weights.replicate(residuals.cols(), 1);
  const double median = WeightedQuantile(sizes, each, 0.5);
  // Most residuals may be zero, or all.
  const double mean = sizes.dot(each) / each.sum();
  return 1.345 / kNormalMedianSize * (median > 1e-6 * mean ? median : mean > 0 ? mean : 1);
}

// The first two derivatives of the negative binomial's log likelihood in theta.
Eigen::Vector2d ThetaSlopes(const Responses& rows, const Matrix& means, double theta) {
  const Eigen::Vector2d at_zero(Digamma(theta), Trigamma(theta));
  const auto sum_run = [&](Index first, Index count) -> Matrix {
    Eigen::Vector2d sum = Eigen::Vector2d::Zero();
    for (Index k = 0; k < means.cols(); ++k) {
      for (Index i = first; i < first + count; ++i) {
        const double y = rows.targets(i, k);
        const double mean = means(i, k);
        const double excess = (mean - y) / (mean + theta);
        Eigen::Vector2d own(excess - std::log1p(mean / theta),
                            (mean / theta - excess) / (mean + theta));
        if (y > 0) own += Eigen::Vector2d(Digamma(y + theta), Trigamma(y + theta)) - at_zero;
        sum += rows.weights[i] * own;
      }
    }
    return sum;
  };
  return SumOverRuns(means.rows(), means.cols(), Matrix::Zero(2, 1), sum_run);
}

// Newton's method in ln theta, within a bracket that it halves where a step would leave it. Counts
// that vary no more than Poisson's would take theta to infinity. They stop where the variance of a
// typical count is a ten-thousandth above its mean.
double ThetaOf(const Responses& rows, Matrix means, double start, const Watch& watch) {
  constexpr int kMostSteps = 60;
  rows.AddOffsets(0, means);
  means = means.array().exp();
  const double typical = rows.weights.dot(rows.targets.rowwise().maxCoeff()) / rows.weights.sum();
  const double most = std::log(1e4 * std::max(typical, 1.0));
  double low = std::log(1e-8);
  double high = most + 1;
  double at = std::clamp(std::log(start), low, most);
  for (int steps = 0; steps < kMostSteps && !watch.Cancelled(); ++steps) {
    const double theta = std::exp(at);
    const Eigen::Vector2d slopes = ThetaSlopes(rows, means, theta);
    (slopes[0] > 0 ? low : high) = at;
    double next = at - slopes[0] / (slopes[0] + theta * slopes[1]);
    if (!(next >= low && next <= high)) next = (low + high) / 2;
    next = std::min(next, most);
    if (std::abs(next - std::exchange(at, next)) < 1e-7) break;
  }
  return std::exp(at);
}

// The parameter that suits the best constant.
double FirstParameter(const Job& job, const Responses& rows) {
  Matrix values = rows.targets;
  if (job.family().counts()) {
    values.rowwise() = job.family().FitConstant(rows, 0).intercepts.transpose();
    return ThetaOf(rows, std::move(values), 1, job.watch);
  }
  for (auto column : values.colwise())
    column.array() -= WeightedQuantile(column, rows.weights, 0.5);
  return DeltaOf(values, rows.weights);
}

}  // namespace

// The fit and the parameter are updated in turn, as in Huber's own iteration and in R's glm.nb, at
// the lambda that validation picks for a first parameter from the targets alone.
absl::Status EstimateLossParameter(Job& job) {
  constexpr int kMostRounds = 100;
  // The rows, their centred targets and residuals, and the sorted copies that give a median.
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(memory.Resize(8.0 * sizeof(double) * job.responses.targets.size()));
  const Responses rows = job.responses.Rows(job.data.active);
  double value = FirstParameter(job, rows);
  // An exact fit would take delta down to rounding.
  const double least = 1e-9 * value;
  job.SetLossParameter(value);
  job.progress.Allot(0.3);
  ASSIGN_OR_RETURN(const Choice choice, Choose(job));
  ASSIGN_OR_RETURN(const auto design, BuildDesign(job, choice.features, job.data.active, {}));
  // Each fit starts from a copy of the last.
  MemoryClaim start = ClaimOn(&job.watch);
  RETURN_IF_ERROR(start.Resize(2.0 * sizeof(double) * design->problem.x.width() * job.outputs(),
                               MemoryToFit(job, design->problem).running));
  for (int round = 0; round < kMostRounds && !job.watch.Cancelled(); ++round) {
    design->problem.family = job.family();
    const Fit fit = design->fitter.Solve(choice.lambda);
    design->fitter.StartFrom(fit.coefficients);
    const double next = job.family().counts()
                            ? ThetaOf(rows, fit.scores, value, job.watch)
                            : std::max(DeltaOf(rows.targets - fit.scores, rows.weights), least);
    const double last = std::exchange(value, next);
    job.SetLossParameter(value);
    if (std::abs(value - last) <= *job.spec().solver.tolerance * value) break;
  }
  return job.Alive();
}

}  // namespace linserve
