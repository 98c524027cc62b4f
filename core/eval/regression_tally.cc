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

}  // namespace linserve
