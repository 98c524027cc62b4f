#include "core/train/final_fit.h"

#include <cmath>
#include <utility>

#include "core/diagnose/fit_warnings.h"
#include "core/diagnose/uncertainty.h"

namespace linserve {
namespace {

template <typename M>
std::vector<double> Elements(const M& matrix) {
  const auto& plain = matrix.eval();
  return {plain.data(), plain.data() + plain.size()};
}

Fit FitAll(const Job& job, Design& design, double lambda) {
  job.Report(Stage::kFitting, 0, 0);
  const double tolerance = *job.spec().solver.tolerance;
  // Solvers gain digits at a fairly steady rate.
  return design.fitter.Solve(lambda, [&](size_t iteration, double measure) {
    const double digits = std::log(std::max(measure, tolerance)) / std::log(tolerance);
    job.Report(Stage::kFitting, iteration, std::isfinite(digits) ? digits : 0);
  });
}

// The model, in the user's units.
absl::StatusOr<Model> Assemble(const Job& job, Choice& choice, const Fit& fit) {
  const Design& design = *choice.design;
  const Coordinates& coordinates = design.coordinates;
  const Index features = design.problem.x.features();
  const bool intercept = design.problem.x.intercept();
  const Coefficients coefficients =
      coordinates.scales.asDiagonal() * fit.coefficients.topRows(features) / job.target_scale;
  const Vector intercepts = fit.at_origin / job.target_scale;
  if (!coefficients.allFinite() || !intercepts.allFinite()) {
    return InvalidArgument("the coefficients overflow: rescale the columns or the target");
  }
  Model model{.spec = job.spec(), .schema = job.data.schema, .features = design.features};
  model.spec.features = std::move(choice.features);
  model.spec.features.word_vectors = nullptr;
  model.spec.penalty.lambdas = {choice.lambda};
  model.spec.validation = choice.validation;
  model.classes = job.data.classes;
  model.numeric_classes = job.data.numeric_classes;
  model.centers = Elements(coordinates.centers);
  model.deviations = Elements(coordinates.moments.deviations);
  model.means = intercept ? Elements(coordinates.moments.means) : model.centers;
  model.coefficients = Elements(coefficients);
  model.centered_intercepts = intercept
                                  ? Elements(fit.coefficients.bottomRows(1) / job.target_scale)
                                  : std::vector<double>(job.outputs());
  model.intercepts = intercept ? Elements(intercepts) : model.centered_intercepts;
  model.calibration = std::move(choice.calibration);
  model.summary = {.solver = fit.solver,
                   .rows = design.rows,
                   .iterations = fit.iterations,
                   .objective = fit.objective / job.target_scale / job.target_scale,
                   .stopping_measure = fit.measure,
                   .converged = fit.converged,
                   .lambda = choice.lambda,
                   .validation = std::move(choice.report)};
  model.warnings = job.data.warnings;
  model.warnings.insert(model.warnings.end(), choice.warnings.begin(), choice.warnings.end());
  return model;
}

}  // namespace

absl::StatusOr<Model> FitChoice(const Job& job, Choice& choice, MeasureErrors measure) {
  Design& design = *choice.design;
  const size_t passes_before = job.watch.passes();
  const Fit fit = FitAll(job, design, choice.lambda);
  RETURN_IF_ERROR(job.Alive());
  ASSIGN_OR_RETURN(Model model, Assemble(job, choice, fit));
  model.summary.passes = job.watch.passes() - passes_before;
  const double baseline_error =
      AddTrainingMetrics(job, design, measure(job, design, fit, model), model);
  AddUncertainty(job, design, fit, model);
  AddFitWarnings(design, fit, baseline_error, model);
  RETURN_IF_ERROR(job.Alive());
  return model;
}

}  // namespace linserve
