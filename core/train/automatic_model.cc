#include "core/train/automatic_model.h"

#include <algorithm>
#include <utility>

#include "core/diagnose/residual_quantiles.h"
#include "core/model/effects.h"
#include "core/search/choose_terms.h"
#include "core/search/table_model.h"
#include "core/train/assembly.h"
#include "core/train/later_rows.h"

namespace linserve {
namespace {

Warning PlainModelWarning(const ValidationReport& report) {
  std::string cause = report.candidates.empty() ? "there are too few rows to validate curves"
                                                : "no input can have a curve";
  if (report.candidates.size() > 1) {
    const std::span curved = std::span(report.candidates).subspan(1);
    cause = fmt::format(
        "curves did not clearly help: in validation {} was {:.4g} with them and {:.4g} without",
        report.metric, std::ranges::min(curved, {}, &Candidate::validation_error).validation_error,
        report.candidates[0].validation_error);
  }
  return {WarningReason::kCurvesDidNotHelp, cause + ", so this is the plain model"};
}

}  // namespace

absl::StatusOr<std::optional<Model>> FitCurvesAndPairs(Job& job) {
  ASSIGN_OR_RETURN(gam::TermChoice choice, gam::ChooseTerms(job));
  if (!choice.plan) {
    job.data.spec.features.automatic = false;
    job.data.warnings.push_back(PlainModelWarning(choice.report.value_or(ValidationReport())));
    return std::nullopt;
  }
  const size_t passes_before = job.watch.passes();
  ASSIGN_OR_RETURN(const auto search, gam::FitTerms(job, *choice.layout, *choice.plan));
  const gam::AdditiveFit& fit = search->fit();
  const gam::TableModel tables = gam::TableModel::Of(*search, job.target_scale);
  Moments moments;
  ASSIGN_OR_RETURN(const Matrix scores, tables.Scores(job, job.data.active, &moments));

  Coefficients coefficients(tables.centers.size() + 1, tables.intercepts.size());
  coefficients << tables.coefficients,
      (tables.intercepts - tables.coefficients.transpose().lazyProduct(tables.centers)).transpose();
  const Solution solution{.solver = "Newton-CG with a penalty for each term",
                          .iterations = fit.iterations(),
                          .objective = fit.objective(),
                          .measure = fit.relative_gap(),
                          .converged = fit.converged()};
  ASSIGN_OR_RETURN(Model model,
                   AssembleModel(job, choice,
                                 {.features = tables.features,
                                  .centers = tables.centers,
                                  .moments = moments,
                                  .coefficients = coefficients / job.target_scale,
                                  .centered_intercepts = tables.intercepts / job.target_scale,
                                  .solution = solution}));
  model.summary.passes = job.watch.passes() - passes_before;
  model.summary.no_inference = {.reason = FaultReason::kModelLacks,
                                .cause = "automatic features are chosen and shrunk from the data"};
  const DesignMatrix no_levels({}, job.data.active, true, job.watch);
  const Vector& constants = fit.rows().origin();
  ASSIGN_OR_RETURN(const FitTotals totals,
                   SumFitTotals(job, {}, no_levels, job.data.active, scores, constants,
                                1 / job.responses.weights.sum()));
  RETURN_IF_ERROR(AddTotals(job, no_levels, constants, totals, model));
  if (!job.classifies()) {
    const auto refit = [&](const Fold& fold) -> absl::StatusOr<Matrix> {
      gam::TermSearch earlier(job, *choice.layout, fold.training);
      RETURN_IF_ERROR(earlier.Adopt(search->plan()));
      RETURN_IF_ERROR(earlier.Finish());
      return gam::TableModel::Of(earlier, job.target_scale).Scores(job, fold.validation);
    };
    ASSIGN_OR_RETURN(const LaterRows later, ScoreLaterRows(job, /*features=*/0, refit));
    TabulateResiduals(job, choice.held_out, later, model);
  }
  if (!model.summary.converged) {
    model.warnings.push_back(
        {WarningReason::kNotConverged,
         fmt::format("the curves did not converge: the objective may be {:.1e} of itself above its "
                     "optimum",
                     model.summary.stopping_measure)});
  }
  RETURN_IF_ERROR(model.Check());
  model.summary.terms = RankTerms(model);
  return model;
}

}  // namespace linserve
