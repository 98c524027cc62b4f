#include "core/train/final_fit.h"

#include <cmath>
#include <utility>

#include "core/diagnose/fit_warnings.h"
#include "core/diagnose/uncertainty.h"
#include "core/train/assembly.h"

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
  const size_t passes_before = job.watch.passes();
  const Fit fit = FitAll(job, design, choice.lambda, steps);
  RETURN_IF_ERROR(job.Alive());
  Vector intercepts = Vector::Zero(fit.coefficients.cols());
  if (design.problem.x.intercept()) intercepts = fit.coefficients.bottomRows(1).transpose();
  ASSIGN_OR_RETURN(Model model, AssembleModel(job, choice,
                                              {.features = design.features,
                                               .centers = design.coordinates.centers,
                                               .moments = design.coordinates.moments,
                                               .coefficients = InUserUnits(job, design, fit),
                                               .centered_intercepts = intercepts / job.target_scale,
                                               .solution = fit}));
  model.summary.passes = job.watch.passes() - passes_before;
  ASSIGN_OR_RETURN(const FitTotals totals, steps.totals(fit, model));
  RETURN_IF_ERROR(job.Alive());
  AddSolverWarnings(job, design, fit, totals, model);
  RETURN_IF_ERROR(AddTotals(job, design.fitter.constant().intercepts, totals, model));
  RETURN_IF_ERROR(AddUncertainty(job, design, fit, totals, steps.sandwich, model));
  RETURN_IF_ERROR(job.Alive());
  if (steps.extend) RETURN_IF_ERROR(steps.extend(fit, model));
  RETURN_IF_ERROR(job.Alive());
  return model;
}

}  // namespace linserve
