#include "core/train/final_fit.h"

#include <cmath>
#include <utility>

#include "core/data/spelling.h"
#include "core/diagnose/fit_warnings.h"
#include "core/diagnose/uncertainty.h"
#include "core/features/feature_map.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

Fit FitAll(const Job& job, Design& design, double lambda, const FinalFitSteps& steps) {
  job.progress.Allot(0.9);
  job.progress.Report(Stage::kFitting, 0, 0);
  const double tolerance = *job.spec().solver.tolerance;
  // Solvers gain digits at a fairly steady rate.
  const auto report = [&](size_t iteration, double measure) {
    const double digits = std::log(std::max(measure, tolerance)) / std::log(tolerance);
    job.progress.Report(Stage::kFitting, iteration, std::isfinite(digits) ? digits : 0);
  };
  return steps.solve ? steps.solve(report) : design.fitter.Solve(lambda, report);
}

// An order of levels may list some that training lacks. A reference level alone must be there.
absl::Status CheckReferenceLevels(const Schema& schema, const FeatureSet& features) {
  for (const FeatureMap& map : features.state().maps) {
    const auto* one_hot = std::get_if<OneHotMap>(&map);
    if (one_hot == nullptr) continue;
    const InputColumn& input = schema[one_hot->column];
    if (input.first_levels.size() != 1 || one_hot->levels.Find(input.first_levels[0]) >= 0)
      continue;
    return InvalidArgument("the reference level {} is not one of the levels of {}, which are {}",
                           Quoted(input.first_levels[0]), Quoted(input.name),
                           QuotedList(one_hot->levels.entries()));
  }
  return absl::OkStatus();
}

// The model, in the user's units.
absl::StatusOr<Model> Assemble(const Job& job, const Choice& choice, const Fit& fit) {
  const Design& design = *choice.design;
  const Coordinates& coordinates = design.coordinates;
  const Index features = design.problem.x.features();
  const bool intercept = design.problem.x.intercept();
  const Coefficients coefficients = InUserUnits(job, design, fit);
  if (!coefficients.allFinite()) {
    return InvalidArgument("the coefficients overflow: rescale the columns or the target");
  }
  Model model{.spec = job.spec(), .schema = job.data.schema, .features = design.features};
  model.spec.features = choice.features;
  model.spec.features.word_vectors = nullptr;
  model.spec.penalty.lambdas = {choice.lambda};
  model.spec.validation = choice.validation;
  model.classes = job.data.classes;
  model.numeric_classes = job.data.numeric_classes;
  model.centers = Elements(coordinates.centers);
  model.deviations = Elements(coordinates.moments.deviations);
  model.means = intercept ? Elements(coordinates.moments.means) : model.centers;
  model.coefficients = Elements(coefficients.topRows(features));
  model.centered_intercepts = intercept
                                  ? Elements(fit.coefficients.bottomRows(1) / job.target_scale)
                                  : std::vector<double>(job.outputs());
  model.intercepts = Elements(coefficients.bottomRows(1));
  model.calibration = choice.calibration;
  model.summary = {.solver = fit.solver,
                   .rows = design.rows,
                   .iterations = fit.iterations,
                   .objective = fit.objective / job.target_scale / job.target_scale,
                   .stopping_measure = fit.measure,
                   .converged = fit.converged,
                   .lambda = choice.lambda,
                   .validation = choice.report,
                   .nonzero_count = design.NonzeroCount(fit.coefficients)};
  model.warnings = job.data.warnings;
  model.warnings.insert(model.warnings.end(), choice.warnings.begin(), choice.warnings.end());
  return model;
}

}  // namespace

FinalFitSteps StepsForRows(const Job& job, const Design& design) {
  const auto totals = [&](const Fit& fit, const Model& model) {
    return SumFitTotals(job, model.calibration, design.problem.x, job.data.active, fit.scores,
                        design.fitter.constant().intercepts, 1 / design.total_weight);
  };
  return {.totals = totals, .sandwich = SandwichOfRows(job, design)};
}

absl::StatusOr<Model> FitChoice(const Job& job, const Choice& choice, const FinalFitSteps& steps) {
  Design& design = *choice.design;
  RETURN_IF_ERROR(CheckReferenceLevels(job.data.schema, design.features));
  const size_t passes_before = job.watch.passes();
  const Fit fit = FitAll(job, design, choice.lambda, steps);
  RETURN_IF_ERROR(job.Alive());
  ASSIGN_OR_RETURN(Model model, Assemble(job, choice, fit));
  model.summary.passes = job.watch.passes() - passes_before;
  ASSIGN_OR_RETURN(const FitTotals totals, steps.totals(fit, model));
  RETURN_IF_ERROR(job.Alive());
  const double baseline_error =
      AddTrainingMetrics(job, design.problem.x, design.fitter.constant().intercepts, totals, model);
  if (!AllFinite(model.smearing)) {
    return InvalidArgument(
        "the residuals of the log target are too large to turn back into its units");
  }
  RETURN_IF_ERROR(AddUncertainty(job, design, fit, totals, steps.sandwich, model));
  AddFitWarnings(job, design, fit, totals, baseline_error, model);
  RETURN_IF_ERROR(job.Alive());
  if (steps.extend) RETURN_IF_ERROR(steps.extend(fit, model));
  RETURN_IF_ERROR(job.Alive());
  return model;
}

}  // namespace linserve
