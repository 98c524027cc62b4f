#pragma once

#include <string>
#include <vector>

#include "core/eval/evaluation.h"
#include "core/eval/sampling.h"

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

// The confidence intervals of those errors.
class RegressionIntervals {
 public:
  explicit RegressionIntervals(WeightMeaning meaning) : means_(meaning) {}

  void Add(double actual, double predicted, long double loss, double weight, Group group);
  size_t bytes() const { return means_.bytes(); }
  // Adds an interval for each of the main figures that `metrics` has. The mean loss belongs to all
  // targets together, so it has one only if this is the `only_target`.
  void Finish(const RegressionMetrics& metrics, bool only_target,
              std::vector<MetricInterval>& intervals) const;

 private:
  enum Figure { kSquared, kAbsolute, kError, kLoss, kTarget, kTargetSquared, kFigures };

  MeanTally<kFigures> means_;
  double first_target_ = 0;  // which targets are relative to
};

}  // namespace linserve
