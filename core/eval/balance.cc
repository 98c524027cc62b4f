#include "core/eval/balance.h"

#include <cmath>

namespace linserve {
namespace {

Metric Quotient(const Metric& above, const Metric& below) {
  if (!above || !below || !(*below > 0) || !std::isfinite(*above / *below)) return std::nullopt;
  return *above / *below;
}

}  // namespace

BalanceTally::BalanceTally(const Model& model, WeightMeaning weights_are) : model_(model) {
  for (size_t k = 0; k < std::max(model.classes.size(), model.output_count()); ++k) {
    if (model.classes.size() != 2 || k == model.PositiveClass())
      subjects_.push_back({.position = k, .means = MeanTally<kFigures>(weights_are)});
  }
}

void BalanceTally::Add(const ScoredRows& run, const RunReadings& readings,
                       std::span<const uint32_t> rows, const Responses& responses) {
  const bool classifies = model_.is_classifier();
  const std::vector<double>& expected =
      classifies ? readings.classified.probabilities : run.values();
  const size_t width = expected.size() / run.count;
  for (Subject& subject : subjects_) {
    const size_t k = subject.position;
    for (Index i = 0; i < responses.rows(); ++i) {
      const double weight = responses.weights[i];
      const double actual =
          classifies ? static_cast<double>(responses.targets(i, 0) == static_cast<double>(k))
                     : responses.targets(i, static_cast<Index>(k));
      subject.means.Add({actual, width > 0 ? expected[rows[i] * width + k] : 0}, weight,
                        readings.GroupOf(rows[i]));
      subject.actual += weight * actual;
      if (!classifies || std::cmp_not_equal(readings.classified.labels[rows[i]], k)) continue;
      subject.labelled += weight;
      subject.labelled_rightly += weight * actual;
    }
  }
}

// The delta method, on the scale of logarithms.
void BalanceTally::AddInterval(const Subject& subject, double weight, Balance& balance) const {
  // A Poisson count of 0 has this upper end at the level 95%.
  constexpr double kMostOfNone = 3.689;
  const MeanTally<kFigures>& means = subject.means;
  if (!balance.actual_over_expected || means.rows() < 2) return;
  const double ratio = *balance.actual_over_expected;
  const long double expected = means.Mean(kExpected);
  if (ratio > 0) {
    const Interval interval =
        ErrorInterval(ratio, means.Variance({1 / expected, -ratio / expected}), means.rows());
    balance.lower = static_cast<double>(interval.lower);
    balance.upper = Quotient(static_cast<double>(interval.upper), 1.0);
  } else if (model_.is_classifier() || Family(model_.spec.loss).counts()) {
    balance.lower = 0;
    balance.upper = Quotient(kMostOfNone * weight / means.EffectiveRows(), balance.expected);
  }
}

std::vector<Balance> BalanceTally::Report(double weight) const {
  const bool classifies = model_.is_classifier();
  std::vector<Balance> balances;
  for (const Subject& subject : subjects_) {
    Balance& balance = balances.emplace_back(
        Balance{.subject = (classifies ? model_.classes : model_.spec.targets)[subject.position],
                .actual = subject.actual});
    if (!classifies || model_.HasProbabilities())
      balance.expected = Quotient(static_cast<double>(subject.means.Mean(kExpected) * weight), 1.0);
    if (subject.actual >= 0)
      balance.actual_over_expected = Quotient(subject.actual, balance.expected);
    AddInterval(subject, weight, balance);
    if (!classifies) continue;
    balance.positive_rate = subject.labelled / weight;
    balance.false_negative_rate =
        Quotient(subject.actual - subject.labelled_rightly, subject.actual);
    if (subject.means.Mean(kActual) < 1) {
      balance.false_positive_rate =
          Quotient(subject.labelled - subject.labelled_rightly, weight - subject.actual);
    }
  }
  return balances;
}

size_t BalanceTally::bytes() const {
  size_t bytes = 0;
  for (const Subject& subject : subjects_) bytes += sizeof(Subject) + subject.means.bytes();
  return bytes;
}

void CompareRates(const Balance& reference, Balance& balance) {
  balance.positive_rate_ratio = Quotient(balance.positive_rate, reference.positive_rate);
  balance.false_positive_rate_ratio =
      Quotient(balance.false_positive_rate, reference.false_positive_rate);
  balance.false_negative_rate_ratio =
      Quotient(balance.false_negative_rate, reference.false_negative_rate);
}

}  // namespace linserve
