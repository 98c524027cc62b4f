#include "core/eval/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace linserve {
namespace {

// The weight of each kind of row with at least this key.
struct RankStep {
  double key = 0;
  double hits = 0;
  double false_alarms = 0;

  double precision() const { return hits / (hits + false_alarms); }
};

// Sorts the rows, with the highest key first.
std::vector<RankStep> RankSteps(std::vector<RankedRow>& rows) {
  std::ranges::sort(rows, std::greater(), &RankedRow::key);
  std::vector<RankStep> steps;
  RankStep step;
  for (size_t i = 0; i < rows.size(); ++i) {
    step.key = rows[i].key;
    step.hits += std::max(rows[i].weight, 0.0);
    step.false_alarms += std::max(-rows[i].weight, 0.0);
    if (i + 1 == rows.size() || rows[i + 1].key != step.key) steps.push_back(step);
  }
  return steps;
}

// Keeps the ends, and steps at even distances along the ROC curve.
Curve ThinnedCurve(const std::vector<RankStep>& steps, size_t points) {
  Curve curve;
  const double spacing = steps.size() <= points ? 0 : 2.0 / static_cast<double>(points - 1);
  double due = 0;
  for (const RankStep& step : steps) {
    const double recall = step.hits / steps.back().hits;
    const double fallout = step.false_alarms / steps.back().false_alarms;
    const bool wanted = recall + fallout >= due && curve.thresholds.size() + 1 < points;
    if (!wanted && &step != &steps.back()) continue;
    due = recall + fallout + spacing;
    curve.thresholds.push_back(step.key);
    curve.true_positive_rates.push_back(recall);
    curve.false_positive_rates.push_back(fallout);
    curve.precisions.push_back(step.precision());
  }
  return curve;
}

}  // namespace

Ranking Rank(std::vector<RankedRow> rows, size_t points) {
  const std::vector<RankStep> steps = RankSteps(rows);
  const RankStep& all = steps.back();
  if (all.hits == 0) return {};
  // The ROC area is a sum of trapezoids, and average precision a sum of rectangles.
  double roc = 0;
  double precision = 0;
  RankStep before;
  for (const RankStep& step : steps) {
    roc += (step.false_alarms - before.false_alarms) *
           (step.hits / all.hits + before.hits / all.hits) / 2;
    precision += (step.hits - before.hits) * step.precision();
    before = step;
  }
  Ranking ranking{.pr_auc = precision / all.hits};
  if (all.false_alarms == 0) return ranking;
  ranking.roc_auc = roc / all.false_alarms;
  if (points > 0) ranking.curve = ThinnedCurve(steps, points);
  return ranking;
}

// The area is the mean, over either kind of row, of the share of the other kind that a row is
// ranked rightly against. Its variance is the sum of those two means' variances. A group may hold
// both kinds, so there it is the variance of the sum (Obuchowski).
std::optional<Interval> RocInterval(const std::vector<RankedRow>& rows,
                                    std::span<const GroupKeys> groups, WeightMeaning weights_are) {
  std::vector<RankedRow> sorted = rows;
  const std::vector<RankStep> steps = RankSteps(sorted);
  const RankStep& all = steps.back();
  if (all.hits == 0 || all.false_alarms == 0) return std::nullopt;
  MeanTally<1> members(weights_are);
  MeanTally<1> others(weights_are);
  MeanTally<2> both(weights_are);  // of the share and of 1, each over its kind's part of the weight
  for (size_t i = 0; i < rows.size(); ++i) {
    const RankedRow& row = rows[i];
    const auto step = std::ranges::lower_bound(steps, row.key, std::greater(), &RankStep::key);
    const RankStep before = step == steps.begin() ? RankStep() : step[-1];
    const bool member = row.weight > 0;
    const double share =
        member ? 1 - (before.false_alarms / 2 + step->false_alarms / 2) / all.false_alarms
               : (before.hits / 2 + step->hits / 2) / all.hits;
    (member ? members : others).Add({share}, std::abs(row.weight));
    if (groups.empty()) continue;
    const double factor = (all.hits + all.false_alarms) / (member ? all.hits : all.false_alarms);
    both.Add({factor * share, factor}, std::abs(row.weight), groups[i]);
  }
  if (members.rows() < 2 || others.rows() < 2) return std::nullopt;
  const long double area = members.Mean(0);
  const bool grouped = both.groups() > 1;
  const long double variance =
      grouped ? both.Variance({1, -area}) : members.VarianceOf(0) + others.VarianceOf(0);
  if (variance == 0) return std::nullopt;
  const long double slope = area * (1 - area);
  const Interval odds = MeanInterval(std::log(area / (1 - area)), variance / (slope * slope),
                                     grouped ? both.rows() : members.rows() + others.rows());
  return Interval{1 / (1 + std::exp(-odds.lower)), 1 / (1 + std::exp(-odds.upper))};
}

}  // namespace linserve
