#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fault.h"

namespace linserve {

// These mirror the API's messages of the same names. An empty metric is undefined.
using Metric = std::optional<double>;

struct UndefinedMetric {
  std::string metric;
  std::string subject;
  Fault reason;
};

struct PredictionTenth {
  double exposure = 0;
  double actual = 0;
  double expected = 0;
};

struct RegressionMetrics {
  std::string target;
  Metric mse, rmse, mae, r2, deviance, deviance_explained, mean_bias, gini, interval_coverage,
      interval_width;
  std::vector<PredictionTenth> tenths;
};

struct Curve {
  std::vector<double> thresholds, true_positive_rates, false_positive_rates, precisions;
};

struct ClassMetrics {
  std::string label;
  double support = 0;
  Metric precision, recall, f1, false_positive_rate, roc_auc, pr_auc;
  std::optional<Curve> curve;
};

struct ConfusionCell {
  std::string actual;
  std::string predicted;
  double count = 0;
};

struct CalibrationBin {
  double predicted = 0;
  double observed = 0;
  double count = 0;
};

struct ClassificationMetrics {
  Metric accuracy, zero_one_error, log_loss, brier_score, expected_cost, macro_f1, roc_auc, pr_auc,
      share_cross_entropy, share_kl_divergence;
  std::vector<ClassMetrics> classes;
  std::vector<ConfusionCell> confusion;
  std::vector<CalibrationBin> calibration;
  Metric top_k_accuracy, coverage, covered_accuracy;
};

struct MetricInterval {
  std::string metric;
  std::string subject;
  double lower = 0;
  double upper = 0;
};

struct Evaluation {
  size_t rows = 0;
  Metric mean_loss;
  std::vector<RegressionMetrics> regression;
  std::optional<ClassificationMetrics> classification;
  std::vector<UndefinedMetric> undefined;
  double interval_level = 0;
  std::vector<MetricInterval> intervals;
};

struct Balance {
  std::string subject;
  double actual = 0;
  Metric expected, actual_over_expected, lower, upper;
  Metric positive_rate, false_positive_rate, false_negative_rate;
  Metric positive_rate_ratio, false_positive_rate_ratio, false_negative_rate_ratio;
};

struct Segment {
  std::string value;
  bool missing = false;
  Evaluation evaluation;
  std::vector<Balance> balances;
};

struct SegmentGap {
  std::string metric;
  std::string label;
  double gap = 0;
  std::string lowest;
  std::string highest;
};

}  // namespace linserve
