#include "core/eval/effect_changes.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string_view>
#include <utility>

namespace linserve {
namespace {

bool ScoresShareUnits(const Model& a, const Model& b) {
  if (!a.is_classifier()) {
    return a.is_multiplicative() == b.is_multiplicative() &&
           Family(a.spec.loss).logit_link == Family(b.spec.loss).logit_link;
  }
  return a.spec.loss.kind == b.spec.loss.kind && a.spec.loss.multiclass == b.spec.loss.multiclass &&
         a.output_count() == b.output_count();
}

}  // namespace

EffectChangeTally::EffectChangeTally(const Model& before, const Model& after)
    : before_(before), after_(after) {
  if (ScoresShareUnits(before, after)) {
    const std::vector<std::string>& targets = after.spec.targets;
    for (size_t k = 0; k < before.output_count(); ++k) {
      if (before.is_classifier()) {
        counterparts_.push_back(k);
      } else {
        counterparts_.push_back(std::ranges::find(targets, before.spec.targets[k]) -
                                targets.begin());
      }
    }
    const bool binary = before.is_classifier() && before.output_count() == 1;
    if (binary && before.PositiveClass() != after.PositiveClass()) sign_ = -1;
  }
  std::map<std::string_view, size_t> positions;
  const auto add = [&](const Model& model, ptrdiff_t Term::*place, std::vector<Sums> Term::*sums) {
    for (ptrdiff_t j = 0; j < std::ssize(model.schema); ++j) {
      const std::string& name = model.schema[j].name;
      if (name == model.spec.exposure_column || name == model.spec.offset_column) continue;
      const auto [entry, is_new] = positions.emplace(name, terms_.size());
      if (is_new)
        terms_.push_back({.name = name, .change = std::vector<Sums>(counterparts_.size())});
      Term& term = terms_[entry->second];
      term.*place = j;
      (term.*sums).resize(model.output_count());
    }
  };
  add(before, &Term::in_before, &Term::before);
  add(after, &Term::in_after, &Term::after);
}

size_t EffectChangeTally::BytesFor(const Model& before, const Model& after) {
  const size_t outputs = std::max(before.output_count(), after.output_count());
  return (before.schema.size() + after.schema.size()) * (sizeof(Term) + 2 * outputs * sizeof(Sums));
}

void EffectChangeTally::Add(std::span<const double> before, std::span<const double> after,
                            std::span<const double> weights) {
  for (size_t row = 0; row < weights.size(); ++row) {
    const double weight = weights[row];
    if (weight == 0) continue;
    weight_ += weight;
    const auto part = [row](const Model& model, std::span<const double> parts, size_t output,
                            ptrdiff_t column) -> long double {
      if (column < 0) return 0;
      return parts[(row * model.output_count() + output) * model.schema.size() + column];
    };
    for (Term& term : terms_) {
      for (size_t k = 0; k < term.before.size(); ++k)
        term.before[k].Add(part(before_, before, k, term.in_before), weight);
      for (size_t k = 0; k < term.after.size(); ++k)
        term.after[k].Add(part(after_, after, k, term.in_after), weight);
      for (size_t k = 0; k < term.change.size(); ++k) {
        term.change[k].Add(sign_ * part(after_, after, counterparts_[k], term.in_after) -
                               part(before_, before, k, term.in_before),
                           weight);
      }
    }
  }
}

Metric EffectChangeTally::Deviation(const std::vector<Sums>& outputs) const {
  if (outputs.empty()) return std::nullopt;
  long double variance = 0;
  for (const Sums& sums : outputs) {
    const long double mean = sums.first / weight_;
    variance += std::max(sums.second / weight_ - mean * mean, 0.0L);
  }
  const auto deviation = static_cast<double>(std::sqrt(variance / outputs.size()));
  return std::isfinite(deviation) ? Metric(deviation) : std::nullopt;
}

std::vector<EffectChange> EffectChangeTally::Finish(size_t most) const {
  std::vector<EffectChange> changes;
  changes.reserve(terms_.size());
  for (const Term& term : terms_) {
    changes.push_back({.term = term.name,
                       .before = Deviation(term.before),
                       .after = Deviation(term.after),
                       .change = Deviation(term.change)});
  }
  std::ranges::stable_sort(changes, std::greater(), [](const EffectChange& one) {
    return std::pair(one.change.value_or(0), one.after.value_or(0));
  });
  changes.resize(std::min(changes.size(), most));
  return changes;
}

}  // namespace linserve
