#include "core/eval/regression_tally.h"

#include <cmath>

#include "core/eval/metric_log.h"

namespace linserve {

void RegressionTally::Add(double actual, double predicted, long double loss, double weight) {
  const long double error = static_cast<long double>(predicted) - actual;
  loss_ += weight * loss;
  error_ += weight * error;
  squared_error_ += weight * error * error;
  absolute_error_ += weight * std::abs(error);
  // Welford's update, under which a constant target has a spread of exactly zero.
  weight_ += weight;
  const long double gap = actual - mean_;
  mean_ += weight / weight_ * gap;
  squared_spread_ += weight * gap * (actual - mean_);
}

RegressionMetrics RegressionTally::Finish(const std::string& target, bool has_deviance,
                                          long double constant_loss,
                                          std::vector<UndefinedMetric>& undefined) const {
  constexpr const char* kConstant = "the target is constant in these rows";
  const MetricLog log{undefined, target};
  return {.target = target,
          .mse = log.Finite("mse", squared_error_ / weight_),
          .rmse = log.Finite("rmse", std::sqrt(squared_error_ / weight_)),
          .mae = log.Finite("mae", absolute_error_ / weight_),
          .r2 = log.Ratio("r2", squared_spread_ - squared_error_, squared_spread_, kConstant),
          .deviance = has_deviance
                          ? log.Finite("deviance", 2 * MeanLoss())
                          : log.Undefined("deviance", "this loss is no likelihood; see mean_loss"),
          .deviance_explained =
              log.Ratio("deviance_explained", constant_loss - MeanLoss(), constant_loss, kConstant),
          .mean_bias = log.Finite("mean_bias", error_ / weight_)};
}

void RegressionIntervals::Add(double actual, double predicted, long double loss, double weight,
                              Group group) {
  if (means_.rows() == 0) first_target_ = actual;
  const long double error = static_cast<long double>(predicted) - actual;
  const long double target = static_cast<long double>(actual) - first_target_;
  means_.Add({error * error, std::abs(error), error, loss, target, target * target}, weight, group);
}

void RegressionIntervals::Finish(const RegressionMetrics& metrics, bool only_target,
                                 std::vector<MetricInterval>& intervals) const {
  const double rows = means_.rows();
  if (rows < 2) return;
  const IntervalLog log{intervals, metrics.target};
  const auto of_error = [&](Figure figure) {
    return ErrorInterval(means_.Mean(figure), means_.VarianceOf(figure), rows);
  };
  const Interval mse = of_error(kSquared);
  log.Add("mse", mse);
  log.Add("rmse", {std::sqrt(mse.lower), std::sqrt(mse.upper)});
  log.Add("mae", of_error(kAbsolute));
  if (metrics.r2) {
    // The delta method, for the ratio 1 - R^2 = mse / (mean of y^2 - (mean of y)^2).
    const long double mean = means_.Mean(kTarget);
    const long double spread = means_.Mean(kTargetSquared) - mean * mean;
    const long double ratio = means_.Mean(kSquared) / spread;
    MeanTally<kFigures>::Figures slopes{};
    slopes[kSquared] = 1 / spread;
    slopes[kTarget] = 2 * mean * ratio / spread;
    slopes[kTargetSquared] = -ratio / spread;
    const Interval unexplained = ErrorInterval(ratio, means_.Variance(slopes), rows);
    log.Add("r2", {1 - unexplained.upper, 1 - unexplained.lower});
  }
  const Interval loss = of_error(kLoss);
  if (metrics.deviance) log.Add("deviance", {2 * loss.lower, 2 * loss.upper});
  log.Add("mean_bias", MeanInterval(means_.Mean(kError), means_.VarianceOf(kError), rows));
  if (only_target) IntervalLog{intervals}.Add("mean_loss", loss);
}

}  // namespace linserve
