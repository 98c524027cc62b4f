#include "core/model/inference.h"

#include <cmath>

#include "core/base/status.h"
#include "core/model/distributions.h"

namespace linserve {
namespace {

std::string Joined(const std::string& left, const std::string& right) {
  return left + (left.empty() || right.empty() ? "" : ", ") + right;
}

}  // namespace

absl::StatusOr<InferenceTable> InferenceTable::Create(const Model& model, double confidence_level) {
  if (!(confidence_level > 0 && confidence_level < 1)) {
    return InvalidArgument("the confidence level must lie between 0 and 1, not {}",
                           confidence_level);
  }
  return InferenceTable(model, confidence_level);
}

InferenceTable::InferenceTable(const Model& model, double confidence_level)
    : model_(&model),
      outputs_(model.OutputNames()),
      first_output_(model.spec.loss.multiclass == Multiclass::kSoftmax ? 1 : 0),
      confidence_level_(confidence_level) {
  if (!model.uncertainty) return;
  critical_ = CriticalValue(confidence_level, model.uncertainty->degrees_of_freedom);
  if (model.spec.features.intercept.value_or(true) && model.spec.absorb_columns.empty())
    estimated_.push_back(model.feature_count());
  const std::vector<bool> absorbed = model.AbsorbedFeatures();
  for (size_t j = 0; j < model.feature_count(); ++j) {
    if (absorbed[j]) continue;
    if (model.uncertainty->references[j] != static_cast<int64_t>(j)) {
      estimated_.push_back(j);
    } else {
      reference_levels_ = Joined(reference_levels_, FeatureName(j));
    }
  }
}

std::string InferenceTable::FeatureName(size_t feature) const {
  return feature == model_->feature_count() ? "(intercept)" : model_->features.NameOf(feature);
}

std::optional<Inference> InferenceTable::At(size_t feature, size_t output) const {
  const std::optional<Uncertainty>& uncertainty = model_->uncertainty;
  if (!uncertainty) return std::nullopt;
  const size_t at = feature * outputs_.size() + output;
  const double estimate = uncertainty->estimates[at];
  const double error = uncertainty->std_errors[at];
  const double common = uncertainty->degrees_of_freedom;
  const std::vector<double>& own = uncertainty->own_degrees_of_freedom;
  const double freedom = own.empty() ? common : own[at];
  if (!std::isfinite(error) || !std::isfinite(estimate) || freedom == 0) return std::nullopt;
  const double critical = freedom == common ? critical_ : CriticalValue(confidence_level_, freedom);
  std::string reference = reference_levels_;
  if (feature < model_->feature_count()) {
    const int64_t level = uncertainty->references[feature];
    reference = level < 0 ? "" : FeatureName(level);
  }
  if (first_output_ > 0) reference = Joined(model_->spec.targets[0] + "=" + outputs_[0], reference);
  // An exact fit has errors of zero.
  const double statistic = estimate == 0 ? 0 : estimate / error;
  return Inference{.estimate = estimate,
                   .reference = reference,
                   .std_error = error,
                   .statistic = statistic,
                   .p_value = TwoSidedPValue(statistic, freedom),
                   .lower = estimate - critical * error,
                   .upper = estimate + critical * error,
                   .degrees_of_freedom = freedom};
}

size_t InferenceTable::EstimateCount() const {
  return estimated_.size() * (outputs_.size() - first_output_);
}

Estimate InferenceTable::EstimateAt(size_t position) const {
  const size_t output = first_output_ + position / estimated_.size();
  const size_t feature = estimated_[position % estimated_.size()];
  Estimate estimate{.output = outputs_[output],
                    .feature = FeatureName(feature),
                    .inference = At(feature, output)};
  if (estimate.inference || !model_->uncertainty) return estimate;
  const size_t at = feature * outputs_.size() + output;
  const std::vector<double>& own = model_->uncertainty->own_degrees_of_freedom;
  if (own.empty() || own[at] > 0) {
    estimate.note = "the data do not determine it";
  } else {
    estimate.note = "it rests on too few rows or clusters to measure its error";
    estimate.untested = model_->uncertainty->estimates[at];
  }
  return estimate;
}

size_t InferenceTable::PathCount() const {
  size_t count = 0;
  for (const PathStep& step : model_->path) count += step.values.size();
  return count;
}

PathCoefficient InferenceTable::PathAt(size_t position) const {
  auto step = model_->path.begin();
  while (position >= step->values.size()) position -= step++->values.size();
  const size_t feature = step->positions[position] / outputs_.size();
  const double value = step->values[position];
  return {.lambda = step->lambda,
          .output = outputs_[step->positions[position] % outputs_.size()],
          .feature = FeatureName(feature),
          .coefficient = value,
          .effect = feature < model_->feature_count() ? value * model_->deviations[feature] : 0};
}

}  // namespace linserve
