#include "core/eval/ranking.h"

#include <algorithm>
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

std::vector<RankStep> RankSteps(std::vector<RankedRow> rows) {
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
  const std::vector<RankStep> steps = RankSteps(std::move(rows));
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

}  // namespace linserve
