#include "core/eval/regression_tally.h"

#include <cmath>

#include "core/eval/metric_log.h"

namespace linserve {

void RegressionTally::Add(double actual, double predicted, double weight) {
  const long double error = static_cast<long double>(predicted) - actual;
  squared_error_ += weight * error * error;
  absolute_error_ += weight * std::abs(error);
  // Welford's update, under which a constant target has a spread of exactly zero.
  weight_ += weight;
  const long double gap = actual - mean_;
  mean_ += weight / weight_ * gap;
  squared_spread_ += weight * gap * (actual - mean_);
}

RegressionMetrics RegressionTally::Finish(const std::string& target,
                                          std::vector<UndefinedMetric>& undefined) const {
  const MetricLog log{undefined, target};
  return {target, log.Finite("mse", MeanSquaredError()),
          log.Finite("rmse", std::sqrt(MeanSquaredError())),
          log.Finite("mae", absolute_error_ / weight_),
          log.Ratio("r2", squared_spread_ - squared_error_, squared_spread_,
                    "the target is constant in these rows")};
}

}  // namespace linserve
