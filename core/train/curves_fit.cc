#include "core/train/curves_fit.h"

#include <algorithm>
#include <utility>

#include "core/curves/choose_terms.h"
#include "core/curves/table_model.h"
#include "core/diagnose/fit_totals.h"
#include "core/diagnose/residual_quantiles.h"
#include "core/diagnose/training_metrics.h"
#include "core/model/effects.h"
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

Model ModelOfTables(const Job& job, const curves::TableModel& tables, const Moments& moments) {
  Model model{.spec = job.spec(), .schema = job.data.schema, .features = tables.features};
  model.classes = job.data.classes;
  model.numeric_classes = job.data.numeric_classes;
  model.centers = Elements(tables.centers);
  model.deviations = Elements(moments.deviations);
  model.means = Elements(moments.means);
  model.coefficients = Elements(tables.coefficients / job.target_scale);
  model.centered_intercepts = Elements(tables.intercepts / job.target_scale);
  model.intercepts =
      Elements((tables.intercepts - tables.coefficients.transpose().lazyProduct(tables.centers)) /
               job.target_scale);
  model.warnings = job.data.warnings;
  return model;
}

absl::Status AddFiguresOfRows(const Job& job, const Matrix& scores, const Vector& constants,
                              Model& model) {
  const std::vector<uint32_t>& rows = job.data.active;
  const DesignMatrix no_levels({}, rows, true, job.watch);
  ASSIGN_OR_RETURN(const FitTotals totals, SumFitTotals(job, {}, no_levels, rows, scores, constants,
                                                        1 / job.responses.weights.sum()));
  AddTrainingMetrics(job, no_levels, constants, totals, model);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Model>> FitCurvesAndPairs(Job& job) {
  ASSIGN_OR_RETURN(curves::TermChoice choice, curves::ChooseTerms(job));
  if (!choice.plan) {
    job.data.spec.features.automatic = false;
    job.data.warnings.push_back(PlainModelWarning(choice.report));
    return std::nullopt;
  }
  const size_t passes_before = job.watch.passes();
  ASSIGN_OR_RETURN(const auto search, curves::FitTerms(job, *choice.layout, *choice.plan));
  const curves::AdditiveFit& fit = search->fit();
  const curves::TableModel tables = curves::TableModel::Of(*search, job.target_scale);
  Moments moments;
  ASSIGN_OR_RETURN(const Matrix scores, tables.Scores(job, job.data.active, &moments));

  Model model = ModelOfTables(job, tables, moments);
  model.spec.features = std::move(choice.features);
  model.spec.features.word_vectors = nullptr;
  model.spec.validation = choice.validation;
  model.summary = {
      .solver = "Newton-CG with a penalty for each term",
      .rows = job.data.active.size(),
      .iterations = fit.iterations(),
      .passes = job.watch.passes() - passes_before,
      .objective = fit.objective() / job.target_scale / job.target_scale,
      .stopping_measure = fit.relative_gap(),
      .converged = fit.converged(),
      .validation = std::move(choice.report),
      .no_inference = {.reason = FaultReason::kModelLacks,
                       .cause = "automatic features are chosen and shrunk from the data"},
      .nonzero_count = static_cast<size_t>((tables.coefficients.array() != 0).count())};
  RETURN_IF_ERROR(AddFiguresOfRows(job, scores, fit.rows().origin(), model));
  if (!job.classifies()) {
    const auto refit = [&](const Fold& fold) -> absl::StatusOr<Matrix> {
      curves::TermSearch earlier(job, *choice.layout, fold.training);
      RETURN_IF_ERROR(earlier.Adopt(search->plan()));
      RETURN_IF_ERROR(earlier.Finish());
      return curves::TableModel::Of(earlier, job.target_scale).Scores(job, fold.validation);
    };
    ASSIGN_OR_RETURN(const LaterRows later, ScoreLaterRows(job, /*features=*/0, refit));
    TabulateResiduals(job, {std::move(choice.held_rows), std::move(choice.held_scores)}, later,
                      model);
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
