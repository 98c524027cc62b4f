#include "core/validate/calibration.h"

#include <cmath>
#include <numeric>

#include "core/linalg/moments.h"
#include "core/linalg/parallel.h"
#include "core/solve/methods.h"

namespace linserve {
namespace {

// Logistic regression on one score. Platt's soft labels, (n + 1) / (n + 2) for a class of n rows,
// keep the slope finite where scores separate the classes. A row with a soft label is two rows.
Calibration FitSigmoid(const Vector& scores, const Vector& signs, const Vector& weights,
                       Watch& watch) {
  const Index count = scores.size();
  const double positives = (signs.array() > 0).select(weights, 0).sum();
  const double negatives = (signs.array() < 0).select(weights, 0).sum();
  const Vector soft = signs.unaryExpr(
      [&](double sign) { return sign > 0 ? 1 - 1 / (positives + 2) : 1 / (negatives + 2); });
  Responses responses{.targets = Matrix(2 * count, 1), .weights = Vector(2 * count)};
  responses.targets << Vector::Ones(count), -Vector::Ones(count);
  Vector& row_weights = responses.weights;
  row_weights << weights.cwiseProduct(soft), weights - weights.cwiseProduct(soft);
  const double base_rate = std::log(row_weights.head(count).sum() / row_weights.tail(count).sum());
  row_weights /= row_weights.sum();

  const double scale = UnitScale(scores.cwiseAbs().maxCoeff());
  const Vector column = scale * scores.replicate(2, 1);
  std::vector<uint32_t> rows(2 * count);
  std::iota(rows.begin(), rows.end(), 0);
  const DenseBlock block{1, Buffer<double>::View({column.data(), rows.size()})};
  const DesignMatrix x({block}, rows, /*intercept=*/true, watch);
  // A trace of ridge holds the slope at zero where the scores are constant.
  const Penalty penalty{Vector::Zero(2), Eigen::Vector2d(1e-10, 0)};
  const LossPtr loss = LogisticLoss();
  const Coefficients fitted =
      Descend(LocalObjective(x, *loss, responses, penalty), Eigen::Vector2d(0, base_rate),
              *FactoringNewton(/*joint=*/false, {}), {.tolerance = 1e-8, .max_iterations = 100})
          .coefficients;
  // Holding a row out moves a weak model against it. That says nothing about new rows.
  if (!(fitted(0) > 0)) return {0, base_rate};
  return {fitted(0) * scale, fitted(1)};
}

}  // namespace

std::vector<Calibration> Calibrate(const Job& job, std::span<const uint32_t> rows,
                                   const Matrix& scores) {
  std::vector<Calibration> sigmoids(scores.cols());
  const Responses responses = job.responses.Rows(rows);
  ParallelFor(sigmoids.size(), [&](Index k) {
    Vector own = scores.col(k);
    responses.AddOffsets(0, own);
    sigmoids[k] =
        FitSigmoid(own, job.link().Signs(responses.targets, k), responses.weights, job.watch);
  });
  return sigmoids;
}

}  // namespace linserve
