#include "core/eval/sorted_tallies.h"

#include <algorithm>
#include <cmath>

namespace linserve {
namespace {

template <typename Entry, typename Merge>
void MergePairs(std::vector<Entry>& entries, const Merge& merge) {
  for (size_t i = 0; i < entries.size(); i += 2) {
    entries[i / 2] = entries[i];
    if (i + 1 < entries.size()) merge(entries[i / 2], entries[i + 1]);
  }
  entries.resize((entries.size() + 1) / 2);
}

void AddShare(PredictionTenth& sum, const PredictionTenth& part, double share = 1) {
  sum.exposure += share * part.exposure;
  sum.actual += share * part.actual;
  sum.expected += share * part.expected;
}

}  // namespace

void LiftTally::Add(double rate, const PredictionTenth& totals) {
  has_negative_ = has_negative_ || totals.actual < 0;
  if (!(totals.exposure > 0)) return;
  if (entries_.size() >= capacity_) {
    SortAndJoinTies();
    if (2 * entries_.size() > capacity_) {
      MergePairs(entries_, [](Entry& left, const Entry& right) { AddShare(left, right); });
    }
  }
  entries_.push_back({totals, rate});
}

void LiftTally::SortAndJoinTies() {
  std::ranges::sort(entries_, {}, &Entry::rate);
  size_t kept = 0;
  for (const Entry& entry : entries_) {
    if (kept > 0 && entries_[kept - 1].rate == entry.rate) {
      AddShare(entries_[kept - 1], entry);
    } else {
      entries_[kept++] = entry;
    }
  }
  entries_.resize(kept);
}

// The Lorenz curve plots the share of the actual total against the share of the exposure, from the
// lowest predicted rate up. The Gini index is twice the area between it and the diagonal.
void LiftTally::Finish(const MetricLog& log, RegressionMetrics& metrics) {
  constexpr size_t kTenths = 10;
  SortAndJoinTies();
  PredictionTenth all;
  for (const Entry& entry : entries_) AddShare(all, entry);
  if (!(all.exposure > 0) || !std::isfinite(all.exposure + all.actual + all.expected)) {
    log.Undefined("gini", "it is too large to represent");
    return;
  }
  metrics.tenths.resize(kTenths);
  PredictionTenth before;
  long double area = 0;
  for (const Entry& entry : entries_) {
    area += (before.actual + entry.actual / 2.0L) * (entry.exposure / all.exposure);
    // Rows on a boundary, such as many with one prediction, are shared in proportion.
    const double from = before.exposure / all.exposure * kTenths;
    AddShare(before, entry);
    const double to = before.exposure / all.exposure * kTenths;
    const size_t last = std::min(static_cast<size_t>(to), kTenths - 1);
    for (size_t tenth = std::min(static_cast<size_t>(from), last); tenth <= last; ++tenth) {
      const auto start = static_cast<double>(tenth);
      const double inside = std::min(to, start + 1) - std::max(from, start);
      AddShare(metrics.tenths[tenth], entry, to > from ? inside / (to - from) : 1);
    }
  }
  metrics.gini = log.Ratio("gini", all.actual - 2 * area, has_negative_ ? 0 : all.actual,
                           "it needs targets that are not negative and not all zero");
}

void ConstantLossTally::Add(double target, double weight) {
  if (entries_.size() >= capacity_) {
    const double score = BestScore();
    merged_loss_ += LossAt(score);
    if (!family_->likelihood) std::ranges::sort(entries_, {}, &Entry::target);
    MergePairs(entries_, [](Entry& left, const Entry& right) {
      left.weight += right.weight;
      left.target += (right.target - left.target) * (right.weight / left.weight);
    });
    merged_loss_ -= LossAt(score);
  }
  if (weight > 0) entries_.push_back({.target = target, .weight = weight});
}

Responses ConstantLossTally::AsResponses() const {
  Responses rows{.targets = Matrix(entries_.size(), 1), .weights = Vector(entries_.size())};
  for (Index i = 0; i < rows.rows(); ++i) {
    rows.targets(i, 0) = entries_[i].target;
    rows.weights[i] = entries_[i].weight;
  }
  return rows;
}

double ConstantLossTally::BestScore() const {
  if (entries_.empty()) return 0;
  Responses rows = AsResponses();
  rows.weights /= rows.weights.sum();
  return family_->FitConstant(rows, 0).intercepts[0];
}

double ConstantLossTally::LossAt(double score) const {
  const Responses rows = AsResponses();
  // Targets that are all alike leave no loss at all, where logarithms would leave their rounding.
  if (rows.rows() == 0 || rows.targets.minCoeff() == rows.targets.maxCoeff()) return 0;
  return rows.weights.dot(
      family_->loss().RowLosses(rows.targets.data(), Vector::Constant(rows.rows(), score)));
}

}  // namespace linserve
