#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/eval/evaluation.h"
#include "core/eval/metric_log.h"
#include "core/eval/ranking.h"
#include "core/model/decision.h"

namespace linserve {

// A classifier's running record.
class ClassificationTally {
 public:
  // `classes` must outlive the tally.
  ClassificationTally(std::span<const std::string> classes, size_t positive,
                      bool has_probabilities);

  // `keys` has each class's log probability, or without probabilities its score. The weight is
  // above zero.
  void Add(size_t actual, size_t predicted, std::span<const double> keys, double weight);

  size_t bytes() const;
  // The weight of the rows of each class.
  const std::vector<double>& supports() const { return supports_; }

  // The rows, by their keys for one class.
  std::vector<RankedRow> RowsRankedFor(size_t k) const;

  // Curves and the confusion matrix are thinned to about a megabyte each.
  ClassificationMetrics Finish(const DecisionRule& rule, bool curves,
                               std::vector<UndefinedMetric>& undefined) const;

 private:
  void AddProbabilities(size_t actual, std::span<const double> logs, double weight);
  void FinishLabels(const DecisionRule& rule, const MetricLog& log,
                    ClassificationMetrics& metrics) const;
  void FinishRankings(bool curves, const MetricLog& log, ClassificationMetrics& metrics) const;
  void FinishProbabilities(bool curves, const MetricLog& log, ClassificationMetrics& metrics) const;
  std::vector<ConfusionCell> Confusion(const MetricLog& log) const;

  std::span<const std::string> classes_;
  size_t positive_;
  bool has_probabilities_;

  std::vector<double> supports_;
  std::map<std::pair<size_t, size_t>, double> confusion_;  // by actual, then predicted class
  std::vector<double> probability_sums_;
  long double log_loss_sum_ = 0;
  long double brier_sum_ = 0;
  std::array<CalibrationBin, 10> bin_sums_;

  std::vector<double> keys_;  // rows x classes
  std::vector<uint32_t> actuals_;
  std::vector<double> weights_;
};

}  // namespace linserve
