#include "core/train/assembly.h"

#include "core/base/finite.h"
#include "core/data/spelling.h"
#include "core/diagnose/fit_warnings.h"
#include "core/diagnose/training_metrics.h"
#include "core/features/vocabulary.h"

namespace linserve {
namespace {

// An order of levels may list some that training lacks. A reference level alone must be there.
absl::Status CheckReferenceLevels(const Schema& schema, const FeatureSet& features) {
  const std::vector<const Vocabulary*> levels = features.LevelsByColumn();
  for (size_t c = 0; c < schema.size(); ++c) {
    const std::vector<std::string>& first = schema[c].first_levels;
    if (levels[c] == nullptr || first.size() != 1 || levels[c]->Find(first[0]) >= 0) continue;
    return InvalidArgument("the reference level {} is not one of the levels of {}, which are {}",
                           Quoted(first[0]), Quoted(schema[c].name),
                           QuotedList(levels[c]->entries()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Model> AssembleModel(const Job& job, const Choice& choice, const Estimates& fit) {
  RETURN_IF_ERROR(CheckReferenceLevels(job.data.schema, fit.features));
  if (!fit.coefficients.allFinite()) {
    return InvalidArgument("the coefficients overflow: rescale the columns or the target");
  }
  Model model{.spec = job.spec(), .schema = job.data.schema, .features = fit.features};
  model.spec.features = choice.features;
  model.spec.features.word_vectors = nullptr;
  if (!choice.features.automatic) model.spec.penalty.lambdas = {choice.lambda};
  model.spec.validation = choice.validation;
  model.classes = job.data.classes;
  model.numeric_classes = job.data.numeric_classes;
  model.centers = Elements(fit.centers);
  model.deviations = Elements(fit.moments.deviations);
  model.means = *model.spec.features.intercept ? Elements(fit.moments.means) : model.centers;
  model.coefficients = Elements(fit.coefficients.topRows(fit.centers.size()));
  model.centered_intercepts = Elements(fit.centered_intercepts);
  model.intercepts = Elements(fit.coefficients.bottomRows(1));
  model.calibration = choice.calibration;
  model.summary = {
      .solver = fit.solution.solver,
      .rows = job.rows,
      .iterations = fit.solution.iterations,
      .objective = fit.solution.objective / job.target_scale / job.target_scale,
      .stopping_measure = fit.solution.measure,
      .converged = fit.solution.converged,
      .lambda = choice.lambda,
      .validation = choice.report,
      .nonzero_count = model.coefficients.size() - std::ranges::count(model.coefficients, 0)};
  model.warnings = job.data.warnings;
  model.warnings.insert(model.warnings.end(), choice.warnings.begin(), choice.warnings.end());
  return model;
}

absl::Status AddTotals(const Job& job, const Vector& constants, const FitTotals& totals,
                       Model& model) {
  const double baseline_error = AddTrainingMetrics(job, constants, totals, model);
  if (!AllFinite(model.smearing)) {
    return InvalidArgument(
        "the residuals of the log target are too large to turn back into its units");
  }
  AddErrorWarnings(job, baseline_error, model);
  return absl::OkStatus();
}

}  // namespace linserve
