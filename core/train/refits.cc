#include "core/train/refits.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/status.h"
#include "core/design/design_memory.h"
#include "core/diagnose/residual_quantiles.h"
#include "core/linalg/weighted_quantile.h"
#include "core/model/intervals.h"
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
    if (job.family().log_link) continue;
    sample.scores.row(i) -=
        leverage / (1 - leverage) * (job.responses.targets.row(active[at]) - fit.scores.row(at));
  }
  return sample;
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
    const Coefficients coefficients =
        (*design)->fitter.Estimate(choice.lambda, kRefitSlack).coefficients;
    sample.Append(fold.validation,
                  (*design)->problem.x.WithRows(fold.validation).Multiply(coefficients));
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

// 1.345 deviations keep 95% of the efficiency of least squares where errors are normal. A deviation
// is the median size of a residual over that of a standard normal variable.
double DeltaOf(const Matrix& residuals, const Vector& weights) {
  constexpr double kNormalMedianSize = 0.6744897501960817;
  const Vector sizes = residuals.cwiseAbs().reshaped();
  const Vector each = weights.replicate(residuals.cols(), 1);
  const double median = WeightedQuantile(sizes, each, 0.5);
  // Most residuals may be zero, or all.
  const double mean = sizes.dot(each) / each.sum();
  return 1.345 / kNormalMedianSize * (median > 1e-6 * mean ? median : mean > 0 ? mean : 1);
}

}  // namespace

absl::Status ReserveRefits(const Job& job, const Choice& choice, MemoryClaim& path) {
  const Problem& problem = choice.design->problem;
  const size_t step = problem.x.width() * problem.outputs();
  const size_t stored = std::min(kMostPathCoefficients + step, choice.same_features.size() * step);
  // A coefficient has a position and a value, in lists with room to grow.
  const double path_bytes = HasLassoPath(job, choice) ? 32.0 * stored : 0;
  const SolverMemory refit = MemoryToRefit(job, problem);
  const bool exact_intervals = job.family().quadratic() && choice.lambda == 0;
  const bool refits = !job.classifies() && !exact_intervals && !choice.closed_form &&
                      choice.held_out.rows.empty() && !SkipsFolds(job, problem.x);
  const double folds = FoldBytes(job.data, ResolveFolds(choice.validation, job.rows));
  const double passing = refit.running + (refits ? folds + refit.kept : 0);
  return job.Reserve(path, problem.x.features(), path_bytes, passing);
}

absl::Status AddResidualQuantiles(const Job& job, const Choice& choice, const Fit& fit,
                                  Model& model) {
  if (job.classifies() || IntervalNumbers(model) > 0) return absl::OkStatus();
  const DesignMatrix& x = choice.design->problem.x;
  const auto take_sample = [&]() -> absl::StatusOr<ScoredSample> {
    if (SkipsFolds(job, x)) return SampleOfFitted(job, *choice.design, fit);
    if (!choice.closed_form) return SampleOfHeldOut(job, choice);
    return ScoresLeavingOneOut(job, *choice.design, choice.lambda, fit);
  };
  ASSIGN_OR_RETURN(const ScoredSample sample, take_sample());
  RETURN_IF_ERROR(job.Alive());
  model.residual_quantiles = TabulateResiduals(job, sample.rows, sample.scores, model.smearing);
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

// The fit and the scale are updated in turn, as in Huber's own iteration, at the lambda that
// validation picks for a first scale from the targets alone.
absl::Status EstimateResidualScale(Job& job) {
  constexpr int kMostRounds = 100;
  // The rows, their centred targets and residuals, and the sorted copies that give a median.
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(memory.Resize(8.0 * sizeof(double) * job.responses.targets.size()));
  const Responses rows = job.responses.Rows(job.data.active);
  Matrix centered = rows.targets;
  for (auto column : centered.colwise())
    column.array() -= WeightedQuantile(column, rows.weights, 0.5);
  double delta = DeltaOf(centered, rows.weights);
  // An exact fit would take the scale down to rounding.
  const double least = 1e-9 * delta;
  job.SetResidualScale(delta);
  job.progress.Allot(0.3);
  ASSIGN_OR_RETURN(const Choice choice, Choose(job));
  ASSIGN_OR_RETURN(const auto design, BuildDesign(job, choice.features, job.data.active, {}));
  for (int round = 0; round < kMostRounds && !job.watch.Cancelled(); ++round) {
    design->problem.family = job.family();
    const Fit fit = design->fitter.Solve(choice.lambda);
    design->fitter.StartFrom(fit.coefficients);
    const double last =
        std::exchange(delta, std::max(DeltaOf(rows.targets - fit.scores, rows.weights), least));
    job.SetResidualScale(delta);
    if (std::abs(delta - last) <= *job.spec().solver.tolerance * delta) break;
  }
  return job.Alive();
}

}  // namespace linserve
