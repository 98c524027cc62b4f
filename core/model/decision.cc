#include "core/model/decision.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/level_index.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/loss/family.h"

namespace linserve {

absl::StatusOr<size_t> ClassList::Require(std::string_view label, std::string_view role) const {
  if (const std::optional<size_t> position = FindLabel(labels, numeric, label)) return *position;
  if (const int32_t meant = LevelIndex(labels).Find(label); meant >= 0)
    return static_cast<size_t>(meant);
  return InvalidArgument("{} {} is not one of the classes, which are {}", role, Quoted(label),
                         QuotedList(labels));
}

bool GivesProbabilities(const LossSpec& loss) {
  return loss.calibrate || TraitsOf(loss.kind).probability_slope > 0;
}

absl::Status CheckDecision(const Decision& decision) {
  if (decision.threshold && !decision.costs.empty()) {
    return InvalidArgument("a decision takes a threshold or costs, not both");
  }
  if (decision.threshold && !(*decision.threshold >= 0 && *decision.threshold <= 1)) {
    return InvalidArgument("the threshold must be from 0 to 1, not {}", *decision.threshold);
  }
  for (const Cost& cost : decision.costs) {
    if (std::isfinite(cost.cost)) continue;
    return InvalidArgument("the cost of predicting {} for {} must be finite",
                           Quoted(cost.predicted), Quoted(cost.actual));
  }
  return absl::OkStatus();
}

absl::StatusOr<DecisionRule> DecisionRule::Create(const Decision& decision,
                                                  const ClassList& classes, size_t positive,
                                                  bool has_probabilities) {
  RETURN_IF_ERROR(CheckDecision(decision));
  DecisionRule rule;
  rule.threshold_ = decision.threshold;
  rule.positive_ = positive;
  for (const Cost& cost : decision.costs) {
    ASSIGN_OR_RETURN(const size_t actual, classes.Require(cost.actual, "the cost's label"));
    ASSIGN_OR_RETURN(const size_t predicted, classes.Require(cost.predicted, "the cost's label"));
    rule.costs_.push_back({predicted, actual, cost.cost});
  }
  std::ranges::sort(rule.costs_, {}, &Entry::key);
  const auto twice = std::ranges::adjacent_find(rule.costs_, {}, &Entry::key);
  if (twice != rule.costs_.end()) {
    return InvalidArgument("the cost of predicting {} for {} is given twice",
                           Quoted(classes.labels[twice->predicted]),
                           Quoted(classes.labels[twice->actual]));
  }
  if (rule.threshold_ && classes.labels.size() != 2) {
    return InvalidArgument("a threshold needs two classes, but there are {}",
                           classes.labels.size());
  }
  if (!rule.empty() && !has_probabilities) {
    return Refusal(FaultReason::kModelLacks,
                   "a threshold or costs need probabilities, which this loss lacks")
        .Try("train with calibration", "loss.calibrate", "true")
        .Try("with the logistic loss", "loss.kind", "LOSS_LOGISTIC");
  }
  return rule;
}

int32_t DecisionRule::Decide(std::span<const double> probabilities) const {
  if (threshold_) {
    return static_cast<int32_t>(probabilities[positive_] >= *threshold_ ? positive_
                                                                        : 1 - positive_);
  }
  size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  auto entry = costs_.begin();
  for (size_t label = 0; label < probabilities.size(); ++label) {
    // A label with no listed cost expects 1 - p. Otherwise the terms are summed, so that costs
    // far below 1 are not lost to rounding.
    double expected = 1 - probabilities[label];
    if (entry != costs_.end() && entry->predicted == label) {
      expected = 0;
      for (size_t actual = 0; actual < probabilities.size(); ++actual) {
        const bool listed = entry != costs_.end() && entry->key() == std::pair(label, actual);
        expected += probabilities[actual] * (listed ? (entry++)->cost : actual != label);
      }
    }
    if (expected < least) {
      least = expected;
      best = label;
    }
  }
  return static_cast<int32_t>(best);
}

double DecisionRule::CostOf(size_t actual, size_t predicted) const {
  const std::pair key(predicted, actual);
  const auto entry = std::ranges::lower_bound(costs_, key, {}, &Entry::key);
  return entry != costs_.end() && entry->key() == key ? entry->cost : actual != predicted;
}

}  // namespace linserve
