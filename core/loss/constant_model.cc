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

// Newton's method, with steps of at most 1, since a bounded curvature would let it overshoot.
double Family::BestIntercept(const Responses& responses, Index fit, double start) const {
  constexpr int kMostSteps = 100;
  double intercept = start;
  Vector curvature(responses.rows());
  double limit = 1;
  double step = 0;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    Vector gradient = Vector::Constant(responses.rows(), intercept);
    responses.AddOffsets(0, gradient);
    loss_->Evaluate(responses.targets.col(fit).data(), responses.weights.data(), gradient,
                    curvature);
    const double wanted = -gradient.sum() / curvature.sum();
    if (!(std::abs(wanted) > 1e-10)) break;
    if (wanted * step < 0) limit /= 2;
    step = std::clamp(wanted, -limit, limit);
    intercept += step;
  }
  return intercept;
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
      if (std::isfinite(theta_) && responses.has_offsets() && rate > 0) {
        model.intercepts[k] = BestIntercept(responses, k, model.intercepts[k]);
      }
      model.objectives[k] =
          rates.weights.sum() * std::exp((2 - variance_power) * model.intercepts[k]);
    }
    if (std::isfinite(theta_)) model.objectives.array() /= 1 + model.objectives.array() / theta_;
    model.curvature = model.objectives.maxCoeff();
  } else if (logit_link) {
    for (Index k = 0; k < fits; ++k) {
      const double share =
          (WeightedMean(responses.targets.col(k), responses.weights) - least_) / (most_ - least_);
      const double bounded = std::clamp(share, kLeastShare, 1 - kLeastShare);
      model.intercepts[k] = std::log(bounded / (1 - bounded));
      if (responses.has_offsets() && share == bounded) {
        const double shift = WeightedMean(responses.offsets, responses.weights);
        model.intercepts[k] = BestIntercept(responses, k, model.intercepts[k] - shift);
      }
      model.objectives[k] = bounded * (1 - bounded);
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
