#include "core/model/model.h"

#include <algorithm>
#include <cmath>

#include "core/data/levels.h"
#include "core/features/feature_map.h"
#include "core/model/decision.h"

namespace linserve {
namespace {

// Whether `size` is rows x columns, without multiplying.
bool HasShape(size_t size, size_t rows, size_t columns) {
  return columns == 0 ? size == 0 : size % columns == 0 && size / columns == rows;
}

bool HasSoundSchema(const Model& model) {
  return !model.schema.empty() && std::ranges::all_of(model.schema, [](const InputColumn& input) {
    return input.type >= ColumnType::kNumber && input.type <= ColumnType::kVector;
  });
}

bool HasSoundOutputs(const Model& model) {
  const Spec& spec = model.spec;
  const size_t outputs = model.output_count();
  if (spec.loss.kind < LossKind::kSquared || spec.loss.kind > LossKind::kPerceptron) return false;
  if (!model.is_classifier()) {
    return spec.task == Task::kRegression && spec.loss.kind == LossKind::kSquared && outputs > 0 &&
           outputs == spec.targets.size() && model.classes.empty() && model.calibration.empty() &&
           model.baseline.size() == outputs;
  }
  const size_t classes = model.classes.size();
  for (size_t k = 0; k < classes; ++k) {
    if (FindLabel(model.classes, model.numeric_classes, model.classes[k]) != k) return false;
  }
  const bool one_score = spec.loss.multiclass == Multiclass::kUnspecified;
  const auto& positive = spec.loss.positive_class;
  return spec.targets.size() == 1 && classes >= 2 &&
         (outputs == 1 ? classes == 2 && spec.loss.multiclass != Multiclass::kSoftmax
                       : outputs == classes && !one_score) &&
         (!positive || (classes == 2 && std::ranges::count(model.classes, *positive) == 1)) &&
         (model.calibration.empty() || model.calibration.size() == outputs) &&
         model.baseline.size() == classes;
}

bool HasSoundCoefficients(const Model& model) {
  const size_t features = model.feature_count();
  const auto is_finite = [](const Calibration& c) { return AllFinite({{c.slope, c.shift}}); };
  return features > 0 && model.features.width() == features &&
         model.deviations.size() == features && model.means.size() == features &&
         HasShape(model.coefficients.size(), features, model.output_count()) &&
         model.intercepts.size() == model.output_count() && AllFinite(model.centers) &&
         AllFinite(model.deviations) && AllFinite(model.means) && AllFinite(model.coefficients) &&
         AllFinite(model.centered_intercepts) && AllFinite(model.baseline) &&
         std::ranges::all_of(model.calibration, is_finite);
}

bool HasSoundUncertainty(const Model& model) {
  if (!model.uncertainty) return true;
  const Uncertainty& uncertainty = *model.uncertainty;
  const size_t features = model.feature_count();
  const auto is_feature = [&](int64_t j) { return j >= -1 && j < static_cast<int64_t>(features); };
  return uncertainty.degrees_of_freedom > 0 &&
         HasShape(uncertainty.estimates.size(), features + 1, model.output_count()) &&
         uncertainty.std_errors.size() == uncertainty.estimates.size() &&
         uncertainty.references.size() == features &&
         std::ranges::all_of(uncertainty.references, is_feature) &&
         uncertainty.interval_factor.size() % (features + 1) == 0 &&
         (uncertainty.interval_factor.empty() ||
          model.summary.residual_std_devs.size() == model.output_count());
}

}  // namespace

std::vector<std::string> Model::OutputNames() const {
  if (!is_classifier()) return spec.targets;
  if (output_count() == 1) return {classes[PositiveClass()]};
  return classes;
}

size_t Model::PositiveClass() const { return spec.loss.positive_class == classes[0] ? 0 : 1; }

bool Model::HasProbabilities() const {
  return is_classifier() && (!calibration.empty() || spec.loss.kind == LossKind::kLogistic ||
                             spec.loss.kind == LossKind::kExponential);
}

absl::Status Model::Check() const {
  if (!HasSoundSchema(*this)) return InvalidArgument("the model's schema is damaged");
  RETURN_IF_ERROR(features.Check(schema));
  if (!HasSoundOutputs(*this)) {
    return InvalidArgument("the model's task, loss, classes and outputs do not agree");
  }
  if (!HasSoundCoefficients(*this)) {
    return InvalidArgument("the model's coefficients are not finite or do not match its features");
  }
  if (!HasSoundUncertainty(*this)) {
    return InvalidArgument("the model's standard errors do not match its features");
  }
  if (!is_classifier()) return absl::OkStatus();
  return DecisionRule::Create(spec.decision, {classes, numeric_classes}, PositiveClass(),
                              HasProbabilities())
      .status();
}

}  // namespace linserve
