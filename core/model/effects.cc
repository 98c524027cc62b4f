#include "core/model/effects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include <absl/time/time.h>

#include "core/data/rounding.h"
#include "core/data/spelling.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

// A text has too many words to read, and ListCoefficients has them all.
constexpr size_t kMostFeaturesListed = 100;
constexpr size_t kFeaturesOfEachOutput = 10;

std::string TimeOfDays(double days) {
  const absl::Time time = absl::UnixEpoch() + absl::Seconds(std::round(days * 86'400));
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

// Makes the effect of each term.
class EffectLister {
 public:
  explicit EffectLister(const Model& model)
      : model_(model), names_(model.features.state().columns), outputs_(model.output_count()) {}

  std::vector<Effect> List() && {
    for (const Term& term : model_.features.terms()) {
      first_ = term.first;
      const auto* number = std::get_if<NumberMap>(term.map);
      term.is_table() ? AddTable(term) : number != nullptr ? AddLine(*number) : AddFeatures(term);
    }
    return std::move(effects_);
  }

 private:
  double CoefficientAt(size_t j, size_t k) const { return model_.coefficients[j * outputs_ + k]; }

  // A feature's part in the score: the root mean square, over outputs, of its standard deviation.
  double SpreadOf(size_t j) const {
    double size = 0;
    for (size_t k = 0; k < outputs_; ++k) size = std::hypot(size, CoefficientAt(j, k));
    return size * model_.deviations[j] / std::sqrt(outputs_);
  }

  void AddTable(const Term& term) {
    const size_t first = term.first;
    const size_t width = term.width;
    Effect effect{.term = term.grid.Name(names_)};
    for (const Axis* axis : term.grid.axes) effect.axes.push_back(Describe(*axis));
    if (term.errors.size() == width * outputs_)
      effect.errors.assign(term.errors.begin(), term.errors.end());
    effect.values.assign(&model_.coefficients[first * outputs_],
                         &model_.coefficients[first * outputs_] + width * outputs_);
    // A model with no intercept keeps no means, and its slots then count equally.
    const bool has_means = model_.spec.features.intercept.value_or(true);
    effect.shares.assign(&model_.means[first], &model_.means[first] + width);
    if (!has_means) std::ranges::fill(effect.shares, 1.0 / static_cast<double>(width));
    for (size_t k = 0; k < outputs_; ++k) {
      double mean = 0;
      for (size_t j = 0; j < width; ++j) mean += effect.shares[j] * CoefficientAt(first + j, k);
      for (size_t j = 0; j < width; ++j) {
        const double share = std::max(effect.shares[j], 0.0) / static_cast<double>(outputs_);
        effect.importance =
            std::hypot(effect.importance, std::sqrt(share) * (CoefficientAt(first + j, k) - mean));
      }
    }
    if (!has_means) effect.shares.clear();
    effects_.push_back(std::move(effect));
  }

  // Of a timestamp column.
  std::string ZoneName(size_t column) const {
    return model_.schema[column].zone ? model_.schema[column].zone->name : "";
  }

  EffectAxis Describe(const Axis& axis) const {
    EffectAxis described{.name = axis.Name(names_)};
    if (axis.part != TimePart::kUnspecified) described.time_zone = ZoneName(axis.column);
    for (size_t slot = 0; slot < axis.slots(); ++slot)
      described.labels.push_back(axis.SlotName(slot));
    if (axis.kind != AxisKind::kKnots) return described;
    described.knots = axis.points;
    if (axis.part == TimePart::kUnspecified &&
        HasType(model_.schema, axis.column, ColumnType::kTimestamp)) {
      std::ranges::transform(axis.points, described.labels.begin(), TimeOfDays);
    }
    return described;
  }

  // A straight line, at the mean and a standard deviation to either side, within the range.
  void AddLine(const NumberMap& map) {
    Effect effect{.term = names_[map.column], .importance = SpreadOf(first_)};
    EffectAxis& axis = effect.axes.emplace_back(EffectAxis{.name = effect.term});
    NumberRange range = {-HUGE_VAL, HUGE_VAL};
    // The exact ends would be cells of training rows.
    if (map.column < model_.schema.size() && model_.schema[map.column].range)
      range = RoundedOutward(*model_.schema[map.column].range);
    // In a product of models, what fills a missing cell need not be the mean.
    const double mean =
        range.least <= map.mean && map.mean <= range.most ? map.mean : model_.means[first_];
    for (const double steps : {-1, 0, 1}) {
      const double value =
          std::max(range.least, std::min(mean + steps * model_.deviations[first_], range.most));
      if (!axis.knots.empty() && value == axis.knots.back()) continue;
      axis.knots.push_back(value);
      axis.labels.push_back(ShortestForm(value));
      for (size_t k = 0; k < outputs_; ++k)
        effect.values.push_back(value * CoefficientAt(first_, k));
    }
    effects_.push_back(std::move(effect));
  }

  // The features that raise some output most, and that are not among the first of `ranked`.
  std::vector<size_t> StrongestOfEachOutput(const std::vector<size_t>& ranked) const {
    // The table has a column for each output, so it must not also have rows for very many.
    constexpr size_t kMostOutputs = 100;
    if (outputs_ < 2 || outputs_ > kMostOutputs) return {};
    std::set<size_t> chosen;
    std::array<size_t, kFeaturesOfEachOutput> strongest{};
    for (size_t k = 0; k < outputs_; ++k) {
      const auto fall = [&](size_t j) {
        return std::pair(-CoefficientAt(first_ + j, k) * model_.deviations[first_ + j], j);
      };
      std::ranges::partial_sort_copy(ranked, strongest, {}, fall, fall);
      chosen.insert(strongest.begin(), strongest.end());
    }
    for (size_t i = 0; i < kMostFeaturesListed; ++i) chosen.erase(ranked[i]);
    return {chosen.begin(), chosen.end()};
  }

  // Any other map has no table, and lists the coefficients of its strongest features.
  void AddFeatures(const Term& term) {
    std::vector<double> spreads(term.width);
    Effect effect;
    for (size_t j = 0; j < spreads.size(); ++j) {
      spreads[j] = SpreadOf(first_ + j);
      effect.importance = std::hypot(effect.importance, spreads[j]);
    }
    std::vector<size_t> listed(spreads.size());
    std::iota(listed.begin(), listed.end(), 0);
    if (listed.size() > kMostFeaturesListed) {
      std::ranges::partial_sort(listed, listed.begin() + kMostFeaturesListed, {},
                                [&](size_t j) { return std::pair(-spreads[j], j); });
      const std::vector<size_t> own = StrongestOfEachOutput(listed);
      listed.resize(kMostFeaturesListed);
      listed.insert(listed.end(), own.begin(), own.end());
    }
    std::vector<size_t> columns;
    EffectAxis axis;
    for (const size_t j : listed) {
      FeatureLabel label = term.Label(j, names_);
      axis.labels.push_back(std::move(label.name));
      effect.deviations.push_back(model_.deviations[first_ + j]);
      for (size_t k = 0; k < outputs_; ++k) effect.values.push_back(CoefficientAt(first_ + j, k));
      for (const size_t column : label.columns) {
        if (std::ranges::count(columns, column) > 0) continue;
        effect.term += (columns.empty() ? "" : ",") + names_[column];
        columns.push_back(column);
      }
    }
    if (std::holds_alternative<MissingMap>(*term.map)) effect.term = axis.labels.front();
    if (const auto* time = std::get_if<TimestampMap>(term.map))
      axis.time_zone = ZoneName(time->column);
    if (const auto spread = model_.term_spreads.find(effect.term);
        spread != model_.term_spreads.end())
      effect.importance *= spread->second;
    axis.name = effect.term;
    effect.axes = {std::move(axis)};
    effects_.push_back(std::move(effect));
  }

  const Model& model_;
  ColumnNames names_;
  size_t outputs_;
  size_t first_ = 0;  // the first feature of the term at hand
  std::vector<Effect> effects_;
};

}  // namespace

std::vector<Effect> EffectsOfTerms(const Model& model) { return EffectLister(model).List(); }

std::vector<Effect> ListEffects(const Model& model) {
  std::vector<Effect> effects = EffectsOfTerms(model);
  std::ranges::stable_sort(effects, std::greater(), &Effect::importance);
  effects.insert(effects.begin(),
                 {.term = "(intercept)", .values = model.intercepts, .shares = {1}});
  return effects;
}

std::vector<TermImportance> RankTerms(const Model& model) {
  std::vector<Effect> effects = ListEffects(model);
  std::vector<TermImportance> terms;
  for (size_t e = 1; e < effects.size(); ++e) {
    terms.push_back({std::move(effects[e].term), effects[e].importance});
  }
  return terms;
}

}  // namespace linserve
