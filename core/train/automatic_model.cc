#include "core/train/automatic_model.h"

#include <algorithm>
#include <utility>

#include "core/diagnose/residual_quantiles.h"
#include "core/linalg/weighted_quantile.h"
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

void TurnOffAutomatic(FeatureSpec& features) {
  features.automatic = false;
  features.max_terms = features.max_order = std::nullopt;
  features.no_interact.clear();
}

absl::StatusOr<std::optional<Model>> FitAutomaticModel(Job& job) {
  ASSIGN_OR_RETURN(gam::TermChoice choice, gam::ChooseTerms(job));
  if (!choice.recipe) {
    FeatureSpec& features = job.data.spec.features;
    if (!choice.report && features.max_terms && *features.max_terms < job.data.schema.size()) {
      return InvalidArgument("there are too few rows to choose {} terms by", *features.max_terms);
    }
    TurnOffAutomatic(features);
    job.data.warnings.push_back(PlainModelWarning(choice.report.value_or(ValidationReport())));
    return std::nullopt;
  }
  const size_t passes_before = job.watch.passes();
  job.progress.Allot(0.9);
  job.progress.Report(Stage::kFitting, 0, 0);
  const gam::Layout& layout = *choice.layout;
  ASSIGN_OR_RETURN(gam::RecipeFit fit,
                   FitRecipe(job, layout, *choice.recipe, job.data.active, /*final=*/true));
  gam::TableModel tables = gam::TableModel::Of(job, layout, std::move(fit.sum));
  gam::TableModel::Totals sums;
  ASSIGN_OR_RETURN(Matrix scores, tables.Scores(job, job.data.active, &sums));
  Responses rows = job.responses.Rows(job.data.active);
  if (!job.family().smooth()) {
    // The fit rounded the quantile loss's corner off, and this restores the share of rows below it.
    const double shift =
        WeightedQuantile(rows.targets - scores, rows.weights, job.family().slopes().high);
    tables.intercepts.array() += shift;
    scores.array() += shift;
  }
  rows.weights /= rows.weights.sum();
  const Vector constants =
      job.classifies() ? Vector() : job.family().FitConstant(rows, 0).intercepts;
  rows = {};
  Coefficients coefficients(tables.centers.size() + 1, tables.intercepts.size());
  coefficients << tables.coefficients,
      (tables.intercepts - tables.coefficients.transpose().lazyProduct(tables.centers)).transpose();
  ASSIGN_OR_RETURN(Model model,
                   AssembleModel(job, choice,
                                 {.features = tables.features,
                                  .centers = tables.centers,
                                  .moments = sums.moments,
                                  .coefficients = coefficients / job.target_scale,
                                  .centered_intercepts = tables.intercepts / job.target_scale,
                                  .solution = fit.solution}));
  model.summary.passes = job.watch.passes() - passes_before;
  model.summary.no_inference = {.reason = FaultReason::kModelLacks,
                                .cause = "automatic features are chosen and shrunk from the data"};
  const DesignMatrix no_levels({}, job.data.active, true, job.watch);
  ASSIGN_OR_RETURN(FitTotals totals, SumFitTotals(job, {}, no_levels, job.data.active, scores,
                                                  constants, 1 / job.responses.weights.sum()));
  totals.levels = std::move(sums.levels);
  RETURN_IF_ERROR(AddTotals(job, constants, totals, model));
  if (!job.classifies()) {
    const auto refit = [&](const Fold& fold) -> absl::StatusOr<Matrix> {
      ASSIGN_OR_RETURN(gam::RecipeFit earlier,
                       FitRecipe(job, layout, *choice.recipe, fold.training, /*final=*/false));
      return gam::TableModel::Of(job, layout, std::move(earlier.sum)).Scores(job, fold.validation);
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
