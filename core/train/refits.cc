#include "core/train/refits.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/status.h"
#include "core/design/design_memory.h"
#include "core/diagnose/residual_quantiles.h"
#include "core/diagnose/uncertainty.h"
#include "core/model/intervals.h"
#include "core/train/later_rows.h"
#include "core/validate/folds.h"

namespace linserve {
namespace {

// Each of a table's 16 groups then has the 1,000 residuals that it wants, and more add little.
constexpr size_t kEnoughResiduals = 20'000;
// Fitting a row shrinks its residual by about coefficients / rows: here by 2% at most.
constexpr Index kRowsPerCoefficientToSkipFolds = 50;
// Of a refit's objective, which changes the size of its residuals by less than that.
constexpr double kRefitSlack = 1e-2;
constexpr size_t kMostPathCoefficients = 1'000'000;  // 16 MB

// Whether the fit's own residuals are nearly as large as those of new rows.
bool SkipsFolds(const Job& job, const DesignMatrix& x) {
  const bool exchangeable = job.data.groups.empty() && job.data.times.empty();
  return exchangeable && x.rows() >= kRowsPerCoefficientToSkipFolds * x.width();
}

bool HasLassoPath(const Job& job, const Choice& choice) {
  return job.spec().penalty.l1_ratio > 0 && choice.same_features.size() > 1 && choice.report;
}

// Evenly spaced rows, with their own residuals stretched to the mean size of left-out ones.
ScoredSample SampleOfFitted(const Job& job, const Design& design, const Fit& fit) {
  const std::vector<uint32_t>& active = job.data.active;
  const size_t count = std::min(active.size(), kEnoughResiduals);
  const double leverage = 1.0 * design.problem.x.width() / active.size();
  ScoredSample sample{.scores = Matrix(count, fit.scores.cols())};
  for (size_t i = 0; i < count; ++i) {
    // The golden ratio's multiples fall in step with no period in the rows.
    const double jitter = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
    const auto at =
        std::min(static_cast<size_t>((i + jitter) * active.size() / count), active.size() - 1);
    sample.rows.push_back(active[at]);
    sample.scores.row(i) = fit.scores.row(at);
    if (job.family().linked() || leverage >= 1) continue;
    sample.scores.row(i) -=
        leverage / (1 - leverage) * (job.responses.targets.row(active[at]) - fit.scores.row(at));
  }
  return sample;
}

Matrix ScoresOfRefit(Design& design, double lambda, const std::vector<uint32_t>& rows) {
  return design.problem.x.WithRows(rows).Multiply(
      design.fitter.Estimate(lambda, kRefitSlack).coefficients);
}

// Refits folds until enough rows are held out. A fold whose rows pose no problem adds none.
absl::StatusOr<ScoredSample> SampleOfHeldOut(const Job& job, const Choice& choice) {
  if (!choice.held_out.rows.empty()) return choice.held_out;
  ValidationSpec validation = choice.validation;
  if (validation.method == ValidationMethod::kLeaveOneOut)
    validation.method = ValidationMethod::kUnspecified;
  validation = ResolveFolds(validation, job.data.active.size());
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(memory.Resize(FoldBytes(job.data, validation)));
  const auto folds = MakeFolds(job.data, validation);
  ScoredSample sample{.scores = Matrix(0, job.outputs())};
  for (size_t f = folds.ok() ? folds->size() : 0; f-- > 0 && sample.rows.size() < kEnoughHeldOut;) {
    const Fold& fold = (*folds)[f];
    // Maps never see the targets, so a fold may share them, unless it must not see the future.
    const auto design = job.data.times.empty()
                            ? RestrictDesign(job, *choice.design, fold.training)
                            : BuildDesign(job, choice.features, fold.training, {});
    if (absl::IsResourceExhausted(design.status())) return design.status();
    if (!design.ok() || job.watch.Cancelled()) break;
    sample.Append(fold.validation, ScoresOfRefit(**design, choice.lambda, fold.validation));
  }
  return sample;
}

PathStep StepOf(double lambda, const Coefficients& coefficients) {
  PathStep step{.lambda = lambda};
  for (Index at = 0; at < coefficients.size(); ++at) {
    if (coefficients.data()[at] == 0) continue;
    step.positions.push_back(at);
    step.values.push_back(coefficients.data()[at]);
  }
  return step;
}

}  // namespace

absl::Status ReserveRefits(const Job& job, const Choice& choice, MemoryClaim& path) {
  const Problem& problem = choice.design->problem;
  const size_t step = problem.x.width() * problem.outputs();
  const size_t stored = std::min(kMostPathCoefficients + step, choice.same_features.size() * step);
  // A coefficient has a position and a value, in lists with room to grow.
  const double path_bytes = HasLassoPath(job, choice) ? 32.0 * stored : 0;
  const SolverMemory refit = MemoryToRefit(job, problem);
  const bool exact_intervals =
      choice.lambda == 0 && MayHaveExactIntervals(job) && !job.spec().inference.automatic();
  const bool refits = !job.classifies() && !exact_intervals && !choice.closed_form &&
                      choice.held_out.rows.empty() && !SkipsFolds(job, problem.x);
  const double folds = FoldBytes(job.data, ResolveFolds(choice.validation, job.rows));
  const double passing = refit.running + (refits ? folds + refit.kept : 0);
  return job.Reserve(path, problem.x.features(), path_bytes, passing);
}

absl::Status AddResidualQuantiles(const Job& job, const Choice& choice, const Fit& fit,
                                  Model& model) {
  const bool exact = IntervalNumbers(model) > 0;
  if (job.classifies() || (exact && !job.spec().inference.automatic())) return absl::OkStatus();
  const DesignMatrix& x = choice.design->problem.x;
  const auto refit = [&](const Fold& fold) -> absl::StatusOr<Matrix> {
    ASSIGN_OR_RETURN(const auto design, BuildDesign(job, choice.features, fold.training, {}));
    return ScoresOfRefit(*design, choice.lambda, fold.validation);
  };
  ASSIGN_OR_RETURN(const LaterRows later, ScoreLaterRows(job, x.features(), refit));
  // Student's intervals stand unless the fit's own residuals speak against one spread.
  if (exact && model.uncertainty) {
    if (!TabulateResiduals(job, SampleOfFitted(job, *choice.design, fit), later, model)) {
      model.residual_quantiles.clear();
      return absl::OkStatus();
    }
    model.uncertainty->interval_factor = {};
    if (SkipsFolds(job, x)) return absl::OkStatus();
  }
  const auto take_sample = [&]() -> absl::StatusOr<ScoredSample> {
    if (SkipsFolds(job, x)) return SampleOfFitted(job, *choice.design, fit);
    if (!choice.closed_form) return SampleOfHeldOut(job, choice);
    return ScoresLeavingOneOut(job, *choice.design, choice.lambda, fit);
  };
  ASSIGN_OR_RETURN(const ScoredSample sample, take_sample());
  RETURN_IF_ERROR(job.Alive());
  TabulateResiduals(job, sample, later, model);
  return absl::OkStatus();
}

std::vector<PathStep> FollowLassoPath(const Job& job, Choice& choice) {
  std::vector<PathStep> path;
  if (!HasLassoPath(job, choice)) return path;
  Design& design = *choice.design;
  std::vector<Candidate>& candidates = choice.report->candidates;
  Coefficients start;
  size_t stored = 0;
  const auto goes_on = [&] { return stored <= kMostPathCoefficients && !job.watch.Cancelled(); };
  for (std::span rest(choice.same_features); !rest.empty() && goes_on();) {
    std::vector<double> lambdas;
    for (const size_t c : rest.first(std::min(rest.size(), design.fitter.batch()))) {
      lambdas.push_back(candidates[c].lambda);
    }
    for (const Fit& fit : design.fitter.Along(lambdas, /*exactly=*/true)) {
      if (!goes_on()) break;
      Candidate& candidate = candidates[rest.front()];
      rest = rest.subspan(1);
      if (candidate.chosen && job.spec().solver.kind == SolverKind::kUnspecified) {
        start = fit.coefficients;
      }
      candidate.nonzero_count = design.NonzeroCount(fit.coefficients);
      path.push_back(StepOf(candidate.lambda, InUserUnits(job, design, fit)));
      stored += path.back().values.size();
    }
  }
  design.fitter.StartFrom(std::move(start));
  return path;
}

void AddLassoPath(const Job& job, const Choice& choice, const Fit& fit, std::vector<PathStep> path,
                  Model& model) {
  model.path = std::move(path);
  const auto chosen = std::ranges::find(model.path, choice.lambda, &PathStep::lambda);
  if (chosen == model.path.end() || !model.summary.validation) return;
  *chosen = StepOf(choice.lambda, InUserUnits(job, *choice.design, fit));
  for (Candidate& candidate : model.summary.validation->candidates) {
    if (candidate.chosen) candidate.nonzero_count = choice.design->NonzeroCount(fit.coefficients);
  }
}

}  // namespace linserve
