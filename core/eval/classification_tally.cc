#include "core/eval/classification_tally.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/eval/ranking.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

constexpr size_t kMostPointsInCurve = 200;
constexpr size_t kMostPointsInAllCurves = 30'000;
constexpr size_t kMostConfusionBytes = 1'000'000;
constexpr size_t kMostUndefinedMetrics = 2'000;

constexpr const char* kNoRowsOfClass = "no row belongs to the class";
constexpr const char* kNoOtherRows = "every row belongs to the class";

double SumOf(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

Metric MeanOverClasses(std::span<const ClassMetrics> classes, Metric ClassMetrics::*field,
                       const char* name, const MetricLog& log) {
  double sum = 0;
  double count = 0;
  for (const ClassMetrics& one : classes) {
    sum += (one.*field).value_or(0);
    count += (one.*field).has_value();
  }
  return log.Ratio(name, sum, count, "it needs rows of more than one class");
}

// With thousands of absent classes, one entry a metric stands for the rest.
void ShortenUndefined(std::vector<UndefinedMetric>& undefined) {
  std::map<std::string, size_t> omitted;
  size_t kept = 0;
  std::erase_if(undefined, [&](const UndefinedMetric& entry) {
    return !entry.subject.empty() && ++kept > kMostUndefinedMetrics && ++omitted[entry.metric] > 0;
  });
  for (const auto& [metric, count] : omitted) {
    undefined.push_back(
        {metric, "", {.cause = fmt::format("it is undefined for {} more classes", count)}});
  }
}

}  // namespace

ClassificationTally::ClassificationTally(std::span<const std::string> classes, size_t positive,
                                         bool has_probabilities)
    : classes_(classes),
      positive_(positive),
      has_probabilities_(has_probabilities),
      supports_(classes.size()),
      probability_sums_(classes.size()) {}

void ClassificationTally::Add(size_t actual, size_t predicted, std::span<const double> keys,
                              double weight) {
  supports_[actual] += weight;
  confusion_[{actual, predicted}] += weight;
  keys_.insert(keys_.end(), keys.begin(), keys.end());
  actuals_.push_back(actual);
  weights_.push_back(weight);
  if (has_probabilities_) AddProbabilities(actual, keys, weight);
}

void ClassificationTally::AddProbabilities(size_t actual, std::span<const double> logs,
                                           double weight) {
  const bool binary = logs.size() == 2;
  log_loss_sum_ -= static_cast<long double>(weight) * logs[actual];
  for (size_t k = 0; k < logs.size(); ++k) {
    const double probability = std::exp(logs[k]);
    const double error = probability - (k == actual);
    probability_sums_[k] += weight * probability;
    if (!binary || k == positive_) brier_sum_ += weight * error * error;
  }
  const size_t shown = binary ? positive_ : std::ranges::max_element(logs) - logs.begin();
  const double probability = std::exp(logs[shown]);
  const auto index = static_cast<size_t>(probability * bin_sums_.size());
  CalibrationBin& bin = bin_sums_[std::min(index, bin_sums_.size() - 1)];
  bin.predicted += weight * probability;
  bin.observed += shown == actual ? weight : 0;
  bin.count += weight;
}

size_t ClassificationTally::bytes() const {
  constexpr size_t kBytesInMapNode = 64;
  return (keys_.capacity() + weights_.capacity()) * sizeof(double) +
         actuals_.capacity() * sizeof(uint32_t) + confusion_.size() * kBytesInMapNode;
}

ClassificationMetrics ClassificationTally::Finish(const DecisionRule& rule, bool curves,
                                                  std::vector<UndefinedMetric>& undefined) const {
  const MetricLog log{undefined};
  ClassificationMetrics metrics;
  FinishLabels(rule, log, metrics);
  FinishRankings(curves, log, metrics);
  FinishProbabilities(curves, log, metrics);
  metrics.confusion = Confusion(log);
  ShortenUndefined(undefined);
  return metrics;
}

void ClassificationTally::FinishLabels(const DecisionRule& rule, const MetricLog& log,
                                       ClassificationMetrics& metrics) const {
  std::vector<double> hits(classes_.size());
  std::vector<double> false_alarms(classes_.size());
  long double cost = 0;
  for (const auto& [cell, weight] : confusion_) {
    const auto [actual, predicted] = cell;
    (actual == predicted ? hits : false_alarms)[predicted] += weight;
    cost += static_cast<long double>(weight) * rule.CostOf(actual, predicted);
  }
  const double total = SumOf(supports_);
  metrics.accuracy = log.Finite("accuracy", SumOf(hits) / total);
  metrics.zero_one_error = log.Finite("zero_one_error", SumOf(false_alarms) / total);
  metrics.expected_cost = log.Finite("expected_cost", cost / total);
  for (size_t k = 0; k < classes_.size(); ++k) {
    const MetricLog own{log.undefined, classes_[k]};
    const long double labelled = hits[k] + false_alarms[k];
    metrics.classes.push_back(
        {classes_[k], supports_[k],
         own.Ratio("precision", hits[k], labelled, "no row was labelled as the class"),
         own.Ratio("recall", hits[k], supports_[k], kNoRowsOfClass),
         own.Ratio("f1", 2.0L * hits[k], labelled + supports_[k],
                   "no row belongs to the class or was labelled so"),
         own.Ratio("false_positive_rate", false_alarms[k], total - supports_[k], kNoOtherRows)});
  }
  metrics.macro_f1 = MeanOverClasses(metrics.classes, &ClassMetrics::f1, "macro_f1", log);
}

std::vector<RankedRow> ClassificationTally::RowsRankedFor(size_t k) const {
  std::vector<RankedRow> rows(weights_.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {keys_[i * classes_.size() + k], actuals_[i] == k ? weights_[i] : -weights_[i]};
  }
  return rows;
}

void ClassificationTally::FinishRankings(bool curves, const MetricLog& log,
                                         ClassificationMetrics& metrics) const {
  const size_t count = classes_.size();
  const size_t points = std::clamp<size_t>(kMostPointsInAllCurves / count, 2, kMostPointsInCurve);
  std::vector<Ranking> rankings(count);
  ParallelFor(count, [&](size_t k) {
    if (supports_[k] == 0) return;
    rankings[k] = Rank(RowsRankedFor(k), curves ? points : 0);
  });
  for (size_t k = 0; k < count; ++k) {
    const MetricLog own{log.undefined, classes_[k]};
    const char* reason = supports_[k] == 0 ? kNoRowsOfClass : kNoOtherRows;
    auto& [roc_auc, pr_auc, curve] = rankings[k];
    metrics.classes[k].roc_auc = roc_auc ? roc_auc : own.Undefined("roc_auc", reason);
    metrics.classes[k].pr_auc = pr_auc ? pr_auc : own.Undefined("pr_auc", reason);
    if (curve.thresholds.empty()) continue;
    for (double& key : curve.thresholds) key = has_probabilities_ ? std::exp(key) : key;
    metrics.classes[k].curve = std::move(curve);
  }
  std::span<const ClassMetrics> counted = metrics.classes;
  if (count == 2) counted = counted.subspan(positive_, 1);
  metrics.roc_auc = MeanOverClasses(counted, &ClassMetrics::roc_auc, "roc_auc", log);
  metrics.pr_auc = MeanOverClasses(counted, &ClassMetrics::pr_auc, "pr_auc", log);
}

void ClassificationTally::FinishProbabilities(bool curves, const MetricLog& log,
                                              ClassificationMetrics& metrics) const {
  if (!has_probabilities_) {
    for (const char* name :
         {"log_loss", "brier_score", "share_cross_entropy", "share_kl_divergence"}) {
      log.undefined.push_back({name, "",
                               Refusal(FaultReason::kModelLacks, "the model has no probabilities")
                                   .Try("train it with calibration", "loss.calibrate", "true")});
    }
    return;
  }
  const double total = SumOf(supports_);
  metrics.log_loss = log.Finite("log_loss", log_loss_sum_ / total);
  metrics.brier_score = log.Finite("brier_score", brier_sum_ / total);
  double cross_entropy = 0;
  double divergence = 0;
  for (size_t k = 0; k < classes_.size(); ++k) {
    if (supports_[k] == 0) continue;
    const double share = supports_[k] / total;
    cross_entropy -= share * std::log(probability_sums_[k] / total);
    divergence += share * std::log(supports_[k] / probability_sums_[k]);
  }
  metrics.share_cross_entropy = log.Finite("share_cross_entropy", cross_entropy);
  metrics.share_kl_divergence = log.Finite("share_kl_divergence", std::max(divergence, 0.0));
  for (const CalibrationBin& sum : bin_sums_) {
    if (!curves || sum.count == 0) continue;
    metrics.calibration.push_back({sum.predicted / sum.count, sum.observed / sum.count, sum.count});
  }
}

std::vector<ConfusionCell> ClassificationTally::Confusion(const MetricLog& log) const {
  constexpr size_t kBytesBesideLabels = 16;
  using Cell = std::pair<std::pair<size_t, size_t>, double>;
  std::vector<Cell> cells(confusion_.begin(), confusion_.end());
  std::ranges::stable_sort(cells, std::greater(), &Cell::second);
  size_t bytes = 0;
  const auto excess = std::ranges::find_if(cells, [&](const Cell& cell) {
    const auto [actual, predicted] = cell.first;
    bytes += classes_[actual].size() + classes_[predicted].size() + kBytesBesideLabels;
    return bytes > kMostConfusionBytes;
  });
  if (excess != cells.end()) {
    log.Undefined("confusion",
                  "the matrix is too large to send, so its smallest cells are left out");
    cells.erase(excess, cells.end());
  }
  std::ranges::sort(cells);
  std::vector<ConfusionCell> confusion;
  confusion.reserve(cells.size());
  for (const auto& [cell, weight] : cells) {
    confusion.push_back({classes_[cell.first], classes_[cell.second], weight});
  }
  return confusion;
}

}  // namespace linserve
