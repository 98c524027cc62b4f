#pragma once

#include <string>
#include <vector>

#include "core/eval/evaluation.h"

namespace linserve {

// The running errors in one target. Sums are long doubles, whose range holds any double's square.
class RegressionTally {
 public:
  // The weight is above zero.
  void Add(double actual, double predicted, long double loss, double weight);
  // `constant_loss` is the mean loss of the best constant for these rows.
  RegressionMetrics Finish(const std::string& target, bool has_deviance, long double constant_loss,
                           std::vector<UndefinedMetric>& undefined) const;

  long double MeanLoss() const { return loss_ / weight_; }

 private:
  long double weight_ = 0;
  long double loss_ = 0;
  long double error_ = 0;
  long double squared_error_ = 0;
  long double absolute_error_ = 0;
  long double mean_ = 0;
  long double squared_spread_ = 0;
};

}  // namespace linserve
