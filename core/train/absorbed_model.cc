#include "core/train/absorbed_model.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/data/spelling.h"
#include "core/data/take_rows.h"
#include "core/diagnose/residual_quantiles.h"
#include "core/model/roles.h"
#include "core/solve/absorbed_fit.h"
#include "core/train/final_fit.h"

namespace linserve {
namespace {

// Each takes a number for every absorbed level.
constexpr Index kMostOtherFeatures = 2048;

std::vector<bool> RepeatedRows(const Job& job) {
  std::vector<bool> repeated;
  if (job.spec().weight_column.empty() || !WeightsAreCounts(job.spec())) return repeated;
  for (const uint32_t row : job.data.active) repeated.push_back(job.data.weights()[row] > 1);
  return repeated;
}

// Some rows, with about the scores that they would have had if left out. A row's leverage is taken
// to be the sum of its shares of its levels.
ScoredSample SampleLeavingOneOut(const Problem& problem, const Fit& fit,
                                 const Absorption& absorption) {
  constexpr size_t kEnough = 20'000;
  const DesignMatrix& x = problem.x;
  const RowSlopes slopes = SlopesOf(problem.family, {x, problem.responses, fit.scores, 0}, 1);
  const Coefficients totals = x.MultiplyTransposed(slopes.curvature);
  std::vector<uint32_t> all(x.rows());
  std::iota(all.begin(), all.end(), 0);
  ScoredSample sample;
  std::vector<double> scores;
  for (const uint32_t i : SampleRows(all, kEnough)) {
    const uint32_t row = x.block_rows()[i];
    double leverage = 0;
    for (const Absorption::Factor& factor : absorption.factors)
      leverage += slopes.curvature[i] / totals(factor.levels.first + factor.levels.codes[row], 0);
    if (!absorption.kept[i] || !(leverage < 0.9)) continue;
    sample.rows.push_back(row);
    scores.push_back(fit.scores(i, 0) +
                     leverage / (1 - leverage) * slopes.gradients(i, 0) / slopes.curvature[i]);
  }
  sample.scores = Eigen::Map<const Vector>(scores.data(), std::ssize(scores));
  return sample;
}

}  // namespace

absl::StatusOr<Model> FitAbsorbedModel(const Job& job) {
  const Spec& spec = job.spec();
  Choice choice{.features = spec.features, .validation = spec.validation};
  ASSIGN_OR_RETURN(choice.design, BuildDesign(job, choice.features, job.data.active, {}));
  const Design& design = *choice.design;
  const Problem& problem = design.problem;
  const std::vector<bool> absorbed = design.features.LevelsOf(spec.absorb_columns);
  const Index others = std::ranges::count(absorbed, false);
  if (others > kMostOtherFeatures) {
    return Refusal(FaultReason::kSpec,
                   "the columns that are not absorbed give {} features, and the limit is {}",
                   others, kMostOtherFeatures)
        .Try("absorb those of many levels too", "absorb_columns");
  }
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(job.Reserve(memory, absorbed.size(),
                              BytesToAbsorb(problem.x, others, spec.absorb_columns.size())));
  Absorption absorption = FindAbsorption(problem, absorbed, RepeatedRows(job));
  RETURN_IF_ERROR(job.Alive());
  if (absorption.factors[0].kept_levels == 0) {
    return InvalidArgument(
        "the levels of {} fit every row exactly, which leaves nothing to estimate",
        QuotedList(spec.absorb_columns));
  }
  FinalFitSteps steps = StepsForRows(job, design);
  steps.solve = [&](const auto& report) {
    return FitAbsorbing(problem, std::move(absorption), design.fitter.constant().intercepts[0],
                        report);
  };
  steps.extend = [&](const Fit& fit, Model& model) {
    if (fit.absorption)
      TabulateResiduals(job, SampleLeavingOneOut(problem, fit, *fit.absorption), {}, model);
    return absl::OkStatus();
  };
  return FitChoice(job, choice, steps);
}

}  // namespace linserve
