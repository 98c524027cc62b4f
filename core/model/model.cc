#include "core/model/model.h"

#include <algorithm>
#include <cmath>

#include "core/data/levels.h"
#include "core/features/feature_map.h"
#include "core/loss/family.h"
#include "core/model/decision.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

// Whether `size` is rows x columns, without multiplying.
bool HasShape(size_t size, size_t rows, size_t columns) {
  return columns == 0 ? size == 0 : size % columns == 0 && size / columns == rows;
}

bool IsScale(double x) { return x > 0 && std::isfinite(x); }

bool HasSoundSchema(const Model& model) {
  const auto is_bound = [&](const RoleColumn& column) {
    const auto input = std::ranges::find(model.schema, column.name, &InputColumn::name);
    return column.use != InputUse::kNumbers ||
           (input != model.schema.end() && input->type == ColumnType::kNumber);
  };
  return !model.schema.empty() && std::ranges::all_of(RolesOf(model.spec), is_bound) &&
         std::ranges::all_of(model.schema, [](const InputColumn& input) {
           return input.type >= ColumnType::kNumber && input.type <= ColumnType::kVector;
         });
}

bool HasSoundOutputs(const Model& model) {
  const Spec& spec = model.spec;
  const size_t outputs = model.output_count();
  const Family family(spec.loss);
  if (spec.loss.kind == LossKind() || (family.linked_squares() && spec.has_offsets()) ||
      model.smearing.size() != (family.log_target() ? outputs : 0)) {
    return false;
  }
  if (!model.is_classifier()) {
    return spec.task == Task::kRegression && family.regresses && !family.softmax() && outputs > 0 &&
           outputs == spec.targets.size() && model.classes.empty() && model.calibration.empty() &&
           model.baseline.size() == outputs;
  }
  if (!family.classifies || family.multiplicative() || !spec.exposure_column.empty()) return false;
  const size_t classes = model.classes.size();
  for (size_t k = 0; k < classes; ++k) {
    if (FindLabel(model.classes, model.numeric_classes, model.classes[k]) != k) return false;
  }
  // Two classes have two scores only under softmax.
  const bool one_score = classes == 2 && !family.softmax();
  const auto& positive = spec.loss.positive_class;
  return spec.targets.size() == 1 && classes >= 2 && outputs == (one_score ? 1 : classes) &&
         (one_score || spec.loss.multiclass != Multiclass::kUnspecified) &&
         (!positive || (classes == 2 && std::ranges::count(model.classes, *positive) == 1)) &&
         (model.calibration.empty() || model.calibration.size() == outputs) &&
         model.baseline.size() == classes;
}

bool HasSoundCoefficients(const Model& model) {
  const size_t features = model.feature_count();
  const auto is_finite = [](const Calibration& c) {
    return AllFinite(std::array{c.slope, c.shift});
  };
  return features > 0 && model.features.width() == features &&
         model.deviations.size() == features && model.means.size() == features &&
         HasShape(model.coefficients.size(), features, model.output_count()) &&
         model.intercepts.size() == model.output_count() && AllFinite(model.centers) &&
         AllFinite(model.deviations) && AllFinite(model.means) && AllFinite(model.coefficients) &&
         AllFinite(model.centered_intercepts) && AllFinite(model.baseline) &&
         std::ranges::all_of(model.smearing, IsScale) &&
         std::ranges::all_of(model.calibration, is_finite);
}

bool HasSoundUncertainty(const Model& model) {
  if (!model.uncertainty) return true;
  const Uncertainty& uncertainty = *model.uncertainty;
  const size_t features = model.feature_count();
  const auto is_feature = [&](int64_t j) { return j >= -1 && j < static_cast<int64_t>(features); };
  const std::vector<double>& own = uncertainty.own_degrees_of_freedom;
  return uncertainty.degrees_of_freedom > 0 &&
         HasShape(uncertainty.estimates.size(), features + 1, model.output_count()) &&
         uncertainty.std_errors.size() == uncertainty.estimates.size() &&
         (own.empty() || own.size() == uncertainty.estimates.size()) &&
         std::ranges::all_of(own, [](double freedom) { return freedom >= 0; }) &&
         uncertainty.references.size() == features &&
         std::ranges::all_of(uncertainty.references, is_feature) &&
         uncertainty.interval_factor.size() % (features + 1) == 0 &&
         (uncertainty.interval_factor.empty() ||
          model.summary.residual_std_devs.size() == model.output_count());
}

bool Suits(const SpreadTerm& term, const Schema& schema) {
  const bool ordered = HasType(schema, term.column, ColumnType::kNumber) ||
                       HasType(schema, term.column, ColumnType::kTimestamp);
  return (ordered ? !term.points.empty() : HasType(schema, term.column, ColumnType::kCategory)) &&
         term.factors.size() == (ordered ? term.points.size() : term.levels.size()) + 1 &&
         AllFinite(term.points) && std::ranges::is_sorted(term.points) &&
         std::ranges::all_of(term.factors, IsScale);
}

bool Suits(const ResidualQuantiles& table, const Schema& schema) {
  const size_t rows = table.predictions.size();
  const auto& later = table.later;
  return rows > 0 && table.quantiles.size() % rows == 0 && table.quantiles.size() >= 2 * rows &&
         AllFinite(table.predictions) && AllFinite(table.quantiles) &&
         std::ranges::is_sorted(table.predictions) &&
         std::ranges::all_of(table.spread, [&](const auto& term) { return Suits(term, schema); }) &&
         (!later || (HasType(schema, later->column, ColumnType::kTimestamp) &&
                     IsScale(later->horizon) && later->scale >= 1));
}

bool HasSoundTables(const Model& model) {
  const auto one_a_target = [&](size_t size) { return size == 0 || size == model.output_count(); };
  const auto are_sound = [&](const std::vector<ResidualQuantiles>& tables, bool weighted) {
    return one_a_target(tables.size()) && std::ranges::all_of(tables, [&](const auto& table) {
             return Suits(table, model.schema) &&
                    (weighted ? IsScale(table.precision) : table.precision == 0);
           });
  };
  const auto is_level = [&](const LevelTotals& level) {
    const auto fits = [&](const std::vector<double>& each) {
      return each.empty() || each.size() == level.exposures.size();
    };
    return fits(level.claims) && fits(level.errors) &&
           level.first_feature < model.feature_count() &&
           level.exposures.size() <= model.feature_count() - level.first_feature;
  };
  const auto is_step = [&](const PathStep& step) {
    const size_t size = model.coefficients.size() + model.output_count();
    return step.positions.size() == step.values.size() &&
           std::ranges::all_of(step.positions, [&](uint64_t at) { return at < size; });
  };
  return are_sound(model.residual_quantiles, false) && are_sound(model.weighted_quantiles, true) &&
         one_a_target(model.largest_rates.size()) &&
         (model.level_totals.empty() || model.output_count() == 1) &&
         std::ranges::all_of(model.level_totals, is_level) &&
         std::ranges::all_of(model.path, is_step);
}

bool HasSoundCurvature(const Model& model) {
  if (!model.curvature) return true;
  const Curvature& curvature = *model.curvature;
  const size_t features = model.feature_count();
  const bool intercept = model.spec.features.intercept.value_or(true);
  const size_t size = curvature.BlockSize(features + (intercept ? 1 : 0));
  const auto is_positive = [](double x) { return x > 0 && std::isfinite(x); };
  return is_positive(curvature.weight) && curvature.scales.size() == features &&
         std::ranges::all_of(curvature.scales, is_positive) &&
         curvature.means.size() == (intercept ? 0 : features) && AllFinite(curvature.means) &&
         AllFinite(curvature.blocks) &&
         (curvature.blocks.size() == size ||
          HasShape(curvature.blocks.size(), model.output_count(), size));
}

}  // namespace

std::vector<std::string> Model::OutputNames() const {
  if (!is_classifier()) return spec.targets;
  if (output_count() == 1) return {classes[PositiveClass()]};
  return classes;
}

size_t Model::PositiveClass() const { return spec.loss.positive_class == classes[0] ? 0 : 1; }

bool Model::HasProbabilities() const {
  return is_classifier() &&
         (!calibration.empty() || TraitsOf(spec.loss.kind).probability_slope > 0);
}

bool Model::is_multiplicative() const {
  return spec.loss.log_target || spec.loss.link == LinkKind::kLog ||
         TraitsOf(spec.loss.kind).log_link;
}

bool Model::is_proportion() const { return TraitsOf(spec.loss.kind).logit_link; }

std::vector<bool> Model::AbsorbedFeatures() const { return features.LevelsOf(spec.absorb_columns); }

absl::Status Model::Check() const {
  if (!HasSoundSchema(*this)) return InvalidArgument("the model's schema is damaged");
  RETURN_IF_ERROR(CheckFamily(spec.loss));
  if (!HasSoundOutputs(*this)) {
    return InvalidArgument("the model's task, loss, classes and outputs do not agree");
  }
  if (!HasSoundCoefficients(*this)) {
    return InvalidArgument("the model's coefficients are not finite or do not match its features");
  }
  if (!HasSoundUncertainty(*this)) {
    return InvalidArgument("the model's standard errors do not match its features");
  }
  if (!HasSoundTables(*this)) {
    return InvalidArgument("the model's residuals, level totals or path do not match its features");
  }
  if (!std::ranges::is_sorted(row_hashes) || row_hashes.size() > summary.rows) {
    return InvalidArgument("the model's row_hashes are damaged; they may be left out");
  }
  if (!HasSoundCurvature(*this)) return InvalidArgument("the model's curvature is damaged");
  if (drift_baseline) RETURN_IF_ERROR(drift_baseline->Check(*this));
  if (!is_classifier()) {
    if (!spec.decision.threshold && spec.decision.costs.empty()) return absl::OkStatus();
    return InvalidArgument("the model is a regression, and has a threshold or costs");
  }
  return DecisionRule::Create(spec.decision, {classes, numeric_classes}, PositiveClass(),
                              HasProbabilities())
      .status();
}

}  // namespace linserve
