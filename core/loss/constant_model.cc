#include <algorithm>
#include <cmath>

#include "core/linalg/weighted_quantile.h"
#include "core/loss/family.h"

namespace linserve {
namespace {

// Stands in for the share of a class, or the rate of a count, that some rows lack altogether.
constexpr double kLeastShare = 1e-12;

// Measured from the first row, so that the mean of a constant is exact.
double WeightedMean(const Vector& values, const Vector& weights) {
  return values[0] + weights.dot((values.array() - values[0]).matrix()) / weights.sum();
}

Vector CenteredLogShares(const Responses& responses, Index classes) {
  Eigen::ArrayXd shares = Eigen::ArrayXd::Constant(classes, kLeastShare);
  for (Index i = 0; i < responses.rows(); ++i) {
    shares[static_cast<Index>(responses.targets(i, 0))] += responses.weights[i];
  }
  return shares.log() - shares.log().mean();
}

// Huber's estimate of location, by iteratively reweighted means from the median.
double HuberLocation(const Vector& targets, const Vector& weights, double delta) {
  constexpr int kMostRounds = 100;
  double location = WeightedQuantile(targets, weights, 0.5);
  for (int round = 0; round < kMostRounds; ++round) {
    const Eigen::ArrayXd residuals = targets.array() - location;
    const Eigen::ArrayXd shares = weights.array() * delta / residuals.abs().max(delta);
    const double step = (shares * residuals).sum() / shares.sum();
    location += step;
    if (std::abs(step) <= 1e-9 * delta) break;
  }
  return location;
}

}  // namespace

double Family::BestLocation(const Vector& targets, const Vector& weights) const {
  if (quadratic()) return WeightedMean(targets, weights);
  return smooth() ? HuberLocation(targets, weights, slopes_.high)
                  : WeightedQuantile(targets, weights, slopes_.high);
}

ConstantModel Family::FitConstant(const Responses& responses, Index classes) const {
  const Index fits = responses.targets.cols();
  ConstantModel model{.intercepts = Vector(fits), .objectives = Vector::Ones(fits)};
  if (softmax_) {
    model.intercepts = CenteredLogShares(responses, classes);
  } else if (!regresses) {
    const Eigen::ArrayXd means = responses.targets.transpose() * responses.weights;
    model.intercepts = means;
    if (probability_slope > 0) {
      const auto odds = (1 + means).max(kLeastShare) / (1 - means).max(kLeastShare);
      model.intercepts = odds.log() / probability_slope;
    }
  } else if (log_link) {
    const Responses rates = AsRates(responses);
    for (Index k = 0; k < fits; ++k) {
      const double rate = WeightedMean(rates.targets.col(k), rates.weights);
      model.intercepts[k] = std::log(rate > 0 ? rate : kLeastShare);
      model.objectives[k] =
          rates.weights.sum() * std::exp((2 - variance_power) * model.intercepts[k]);
    }
    model.curvature = model.objectives.maxCoeff();
  } else {
    for (Index k = 0; k < fits; ++k) {
      const Vector targets = responses.targets.col(k);
      const double location = model.intercepts[k] = BestLocation(targets, responses.weights);
      // The second term is for a constant target, whose residuals are rounding.
      const Vector residuals = (targets.array() - location).abs() + 1e-8 * std::abs(location);
      const Vector zeros = Vector::Zero(targets.size());
      model.objectives[k] = 2 * responses.weights.dot(loss_->RowLosses(residuals.data(), zeros));
    }
    // On average a corner bends by the density of the residuals at zero, about 1 / their size.
    if (const double size = model.objectives.maxCoeff(); !smooth() && size > 0) {
      model.curvature = slopes_.high / size;
    }
  }
  return model;
}

}  // namespace linserve
