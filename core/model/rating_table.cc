#include "core/model/rating_table.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "core/base/fault.h"
#include "core/data/rounding.h"
#include "core/data/spelling.h"
#include "core/features/feature_state.h"
#include "core/model/distributions.h"
#include "core/model/effects.h"

namespace linserve {
namespace {

absl::Status CheckRated(const Model& model, const std::optional<PointScale>& scale) {
  if (!scale) {
    if (model.output_count() == 1 && model.is_multiplicative()) return absl::OkStatus();
    return Refusal(FaultReason::kModelLacks,
                   "this model has no rating table: that needs one target, and the log link or a "
                   "log target");
  }
  if (model.classes.size() != 2 || !model.HasProbabilities()) {
    return Refusal(FaultReason::kModelLacks,
                   "this model has no scorecard: that needs two classes, and probabilities");
  }
  if (scale->odds > 0 && scale->doubling > 0 &&
      std::isfinite(scale->points + scale->odds + scale->doubling))
    return absl::OkStatus();
  return InvalidArgument("the odds, and the points that double them, must be above zero");
}

std::string ReadingOfBase(const Model& model) {
  const Spec& spec = model.spec;
  std::string reading;
  const auto add = [&](const std::string& step) {
    reading += (reading.empty() ? "" : "; ") + step;
  };
  if (!spec.exposure_column.empty()) add("multiply by " + spec.exposure_column);
  if (!spec.offset_column.empty()) {
    add(model.is_classifier() ? "the points leave out the offset " + spec.offset_column
                              : fmt::format("multiply by exp({})", spec.offset_column));
  }
  if (spec.loss.bounds.size() == 2)
    add("no prediction is above " + ShortestForm(spec.loss.bounds[1]));
  return reading;
}

}  // namespace

absl::StatusOr<RatingTable> RatingTable::Create(const Model& model, double confidence_level,
                                                const std::optional<PointScale>& scale) {
  ASSIGN_OR_RETURN(InferenceTable inference, InferenceTable::Create(model, confidence_level));
  RETURN_IF_ERROR(CheckRated(model, scale));
  return RatingTable(model, std::move(inference), scale);
}

RatingTable::RatingTable(const Model& model, InferenceTable inference,
                         const std::optional<PointScale>& scale)
    : model_(&model), inference_(std::move(inference)), scale_(scale), factors_({1}) {
  if (!model.smearing.empty()) base_ = std::log(model.smearing[0]);
  if (const Link link = LinkOf(model.spec, model.classes, model.calibration); link.softmax) {
    factors_ = {-1, -1};
    factors_[link.positive] = 1;
  } else if (scale) {
    factors_ = {link.sigmoids[0].slope};
    base_ = link.sigmoids[0].shift;
  }
  base_ = std::inner_product(factors_.begin(), factors_.end(), model.intercepts.begin(), base_);

  const std::vector<Term>& terms = model.features.terms();
  std::map<size_t, const LevelTotals*> totals;
  for (const LevelTotals& own : model.level_totals) totals[own.first_feature] = &own;
  std::vector<Effect> effects = EffectsOfTerms(model);
  const std::string between = scale ? "interpolate the points between knots"
                                    : "interpolate the log of the relativity between knots";
  for (size_t t = 0; t < terms.size(); ++t) {
    const Term& term = terms[t];
    Section section{.first = size_, .term = &term, .name = std::move(effects[t].term)};
    if (const auto* number = std::get_if<NumberMap>(term.map)) {
      const auto* next = t + 1 < terms.size() ? std::get_if<MissingMap>(terms[t + 1].map) : nullptr;
      ListLine(section, next != nullptr && next->column == number->column ? &terms[++t] : nullptr);
      section.reading = between + "; go straight on beyond the ends";
    } else {
      for (size_t j = 0; j < term.width; ++j) section.values.push_back(Slope(term.first + j));
      if (!term.is_table()) {
        section.reading = scale ? "multiply the points by the value of the feature"
                                : "raise the relativity to the value of the feature";
      }
      for (size_t a = 0; a < term.grid.axes.size(); ++a) {
        section.labels.push_back(std::move(effects[t].axes[a].labels));
        if (term.grid.axes[a]->kind == AxisKind::kKnots)
          section.reading = between + "; flat beyond the ends";
      }
      const auto own = totals.find(term.first);
      if (own != totals.end() && own->second->exposures.size() == term.width)
        section.totals = own->second;
      if (term.grid.axes.size() == 1) ChooseBase(section);
    }
    const double at_base = section.base ? section.values[*section.base] : 0;
    for (double& value : section.values) value -= at_base;
    base_ += at_base;
    size_ += section.values.size();
    sections_.push_back(std::move(section));
  }
}

double RatingTable::Slope(size_t feature) const {
  return std::inner_product(factors_.begin(), factors_.end(),
                            &model_->coefficients[feature * factors_.size()], 0.0);
}

// A line has knots at round numbers: one near its mean, which is the base, and one at each end of
// its range.
void RatingTable::ListLine(Section& section, const Term* missing) const {
  const size_t feature = section.term->first;
  const auto& map = std::get<NumberMap>(*section.term->map);
  const double mean =
      model_->spec.features.intercept.value_or(true) ? model_->means[feature] : map.mean;
  const double deviation = model_->deviations[feature] > 0 ? model_->deviations[feature] : 1;
  NumberRange range = {mean - 4 * deviation, mean + 4 * deviation};
  if (map.column < model_->schema.size()) range = model_->schema[map.column].range.value_or(range);
  range = RoundedOutward(range);
  const double middle = RoundedToward(mean, mean + deviation / 4);
  std::vector<std::string>& labels = section.labels.emplace_back();
  for (const double knot : {range.least, middle, range.most}) {
    if (knot == middle && section.base) continue;
    if (knot == middle) section.base = labels.size();
    labels.push_back(ShortestForm(knot));
    section.values.push_back(knot * Slope(feature));
  }
  if (missing == nullptr) return;
  labels.emplace_back("(missing)");
  section.values.push_back(map.mean * Slope(feature) + Slope(missing->first));
}

void RatingTable::ChooseBase(Section& section) const {
  const Term& term = *section.term;
  const std::vector<ColumnSpec>& declared = model_->spec.inputs.columns;
  const auto column = std::ranges::find(declared, section.name, &ColumnSpec::name);
  const bool named = term.is_category() && column != declared.end() && column->levels.size() == 1;
  // A model of format 2 has errors only for contrasts with its first level.
  const bool tested = model_->uncertainty && model_->uncertainty->references[term.first] >= 0 &&
                      section.totals != nullptr && section.totals->errors.empty();
  const auto shares = std::span(model_->means).subspan(term.first, term.width);
  section.base = named || tested             ? 0
                 : section.totals != nullptr ? section.totals->largest()
                                             : std::ranges::max_element(shares) - shares.begin();
}

void RatingTable::AddInterval(const Section& section, size_t cell, Rating& rating) const {
  const size_t first = section.term->first;
  if (!model_->uncertainty || model_->uncertainty->references[first] < 0 ||
      section.totals == nullptr || !section.base || cell == *section.base)
    return;
  // Both levels need tests against the first, which has none of its own.
  const std::optional<Inference> own = inference_.At(first + (cell > 0 ? cell : *section.base), 0);
  const std::optional<Inference> base =
      *section.base > 0 ? inference_.At(first + *section.base, 0) : own;
  if (!own || !base) return;
  const double reach = (*section.base > 0 ? section.totals->errors[cell] : own->std_error) *
                       CriticalValue(inference_.confidence_level(),
                                     std::min(own->degrees_of_freedom, base->degrees_of_freedom));
  rating.lower = std::exp(section.values[cell] - reach);
  rating.upper = std::exp(section.values[cell] + reach);
}

Rating RatingTable::At(size_t position) const {
  Rating rating{.column = "(base)"};
  double value = base_;
  if (position == 0) {
    rating.reading = ReadingOfBase(*model_);
  } else {
    const Section& section = std::ranges::upper_bound(sections_, position, {}, &Section::first)[-1];
    const size_t cell = position - section.first;
    value = section.values[cell];
    rating.column = section.name;
    rating.reading = section.reading;
    std::vector<std::string> levels;
    levels.reserve(section.labels.size());
    for (size_t a = 0; a < section.labels.size(); ++a)
      levels.push_back(
          section.labels[a][section.term->is_table() ? section.term->grid.SlotOf(cell, a) : cell]);
    rating.is_feature = levels.empty();
    if (rating.is_feature) levels = {model_->features.NameOf(section.term->first + cell)};
    rating.level = levels[0];
    rating.further_levels.assign(levels.begin() + 1, levels.end());
    if (section.totals != nullptr) {
      rating.exposure = section.totals->exposures[cell];
      if (!section.totals->claims.empty()) rating.claims = section.totals->claims[cell];
    }
    AddInterval(section, cell, rating);
  }
  if (!scale_) {
    rating.relativity = std::exp(value);
    return rating;
  }
  const double per_log = scale_->doubling / std::numbers::ln2;
  rating.points =
      (position == 0 ? scale_->points - per_log * std::log(scale_->odds) : 0) - per_log * value;
  return rating;
}

}  // namespace linserve
