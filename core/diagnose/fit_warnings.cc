#include "core/diagnose/fit_warnings.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "core/data/spelling.h"
#include "core/diagnose/fit_statistics.h"
#include "core/diagnose/uncertainty.h"
#include "core/prepare/formula_leak.h"

namespace linserve {
namespace {

// Some features, for a message, and the input columns behind them.
struct Culprits {
  std::string names;
  std::vector<std::string> columns;
};

Culprits NameFeatures(const Model& model, const std::set<Index>& features) {
  const std::vector<SourceRun> runs = model.features.SourceRuns();
  std::vector<std::string> shown;
  std::set<size_t> columns;
  for (const Index j : features) {
    if (j >= static_cast<Index>(model.feature_count())) continue;  // the intercept
    shown.push_back(model.features.NameOf(j));
    const auto run = std::ranges::upper_bound(runs, static_cast<size_t>(j), {}, &SourceRun::end);
    columns.insert(run->columns.begin(), run->columns.end());
  }
  Culprits culprits{QuotedList(shown)};
  for (const size_t column : columns) culprits.columns.push_back(model.schema[column].name);
  return culprits;
}

void WarnOfConvergence(const Fit& fit, Model& model) {
  if (!fit.unbounded.empty()) {
    Culprits culprits = NameFeatures(model, {fit.unbounded.begin(), fit.unbounded.end()});
    model.warnings.push_back(
        {WarningReason::kSeparation,
         fmt::format(
             "separation: {} can tell {} perfectly, so the coefficients have no finite optimum "
             "and {}; use a lambda above 0",
             culprits.names,
             model.is_classifier()   ? "some rows' classes"
             : model.is_proportion() ? "rows whose targets are all 0 or all 1"
                                     : "rows whose targets are all 0",
             model.is_classifier() || model.is_proportion() ? "probabilities are too sure"
                                                            : "those rows are predicted 0"),
         std::move(culprits.columns)});
  } else if (TraitsOf(model.spec.loss.kind).shape == LossShape::kPerceptron && !fit.converged) {
    model.warnings.push_back(
        {WarningReason::kNotConverged,
         fmt::format("the perceptron did not converge: after {} epochs its best coefficients "
                     "still mistake {:.3g}% of the rows, so the classes may overlap",
                     fit.iterations, 100 * fit.measure)});
  } else if (!fit.converged) {
    model.warnings.push_back(
        {WarningReason::kNotConverged,
         fmt::format("{} did not converge: after {} iterations the objective may be {:.1e} of "
                     "itself above its optimum, against a tolerance of {}; allow more iterations "
                     "or use a larger lambda",
                     fit.solver, fit.iterations, fit.measure, *model.spec.solver.tolerance)});
  }
}

void WarnOfDependence(const DesignMatrix& x, const Factorization& basis, Model& model) {
  std::set<Index> features;
  for (const Index v : SurprisingDependences(x, basis)) {
    // The features of a spline or a pair sum to 1 by design, as levels do.
    const auto in_table = [&](const auto& block) {
      return block.uncentered &&
             !basis.null_space.col(v).segment(block.first, block.width).isZero(0);
    };
    if (std::ranges::any_of(x.sparse(), in_table)) continue;
    for (Index j = 0; j < x.features(); ++j) {
      if (basis.null_space(j, v) != 0) features.insert(j);
    }
  }
  if (features.empty()) return;
  Culprits culprits = NameFeatures(model, features);
  model.warnings.push_back(
      {WarningReason::kDependentColumns,
       fmt::format("constant or linearly dependent features: {}. Many coefficients fit equally "
                   "well, and the model has the smallest",
                   culprits.names),
       std::move(culprits.columns)});
}

void WarnOfAbsorption(const DesignMatrix& x, const Absorption& absorption,
                      const Factorization& basis, Model& model) {
  for (const Absorption::Factor& factor : absorption.factors) {
    const std::string column = model.features.TermOf(factor.levels.first);
    const auto warn = [&](const std::vector<uint32_t>& levels, const char* cause,
                          const char* effect) {
      constexpr size_t kMostNamed = 5;
      if (levels.empty()) return;
      std::set<Index> features;
      for (const uint32_t level : std::span(levels).first(std::min(levels.size(), kMostNamed)))
        features.insert(factor.levels.first + level);
      model.warnings.push_back(
          {WarningReason::kUninformativeLevels,
           fmt::format("column {} has {} {} {}, such as {}; such rows are {}, and count for "
                       "nothing in the other estimates",
                       Quoted(column), levels.size(), levels.size() == 1 ? "level" : "levels",
                       cause, NameFeatures(model, features).names, effect),
           {column}});
    };
    warn(factor.singletons, "left with a single row (singletons)", "fitted exactly");
    warn(factor.all_zero, "whose counts are all zero", "predicted 0");
  }
  std::set<Index> features;
  for (const Index v : SurprisingDependences(x, basis)) features.insert(basis.dependent[v]);
  if (features.empty()) return;
  Culprits culprits = NameFeatures(model, features);
  model.warnings.push_back(
      {WarningReason::kDependentColumns,
       fmt::format("the absorbed columns, with the features before them, entirely explain {}; such "
                   "a feature has no estimate, and its coefficient is 0",
                   culprits.names),
       std::move(culprits.columns)});
}

void WarnOfOverfitting(double baseline_error, Model& model) {
  const ValidationReport& report = *model.summary.validation;
  const Candidate& chosen = *std::ranges::find(report.candidates, true, &Candidate::chosen);
  // A gap that is small beside a constant predictor's error harms nobody.
  if (!(chosen.validation_error > 2 * chosen.training_error &&
        chosen.validation_error - chosen.training_error > 0.1 * baseline_error)) {
    return;
  }
  model.warnings.push_back(
      {WarningReason::kOverfitting,
       fmt::format(
           "overfitting: {} is {:.3g} in validation but {:.3g} in training, with {} features "
           "for {} rows; expect the former on new data",
           report.metric, chosen.validation_error, chosen.training_error, model.feature_count(),
           model.summary.rows)});
}

// The model's error beside a constant's, under one name and one weighting, where both are known.
std::optional<std::pair<double, double>> ErrorBesideConstant(const Job& job, double baseline_error,
                                                             const Model& model) {
  const ErrorKind kind = job.readout.validation_error();
  const auto& metrics = model.summary.training_metrics;
  const bool class_weights = job.spec().has_class_weights();
  if (job.classifies() && kind != ErrorKind::kLogLoss) {
    const bool own_rule = model.spec.decision.threshold || !model.spec.decision.costs.empty();
    if (class_weights || own_rule) return std::nullopt;
    return std::pair(1 - metrics.at("accuracy"), baseline_error);
  }
  if (!model.summary.validation) {
    if (class_weights) return std::nullopt;
    return std::pair(metrics.at(NameOf(kind)), baseline_error);
  }
  if (class_weights) {
    Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(std::ssize(job.data.classes));
    for (const uint32_t row : job.data.active)
      shares[static_cast<Index>(job.data.ClassOf(row))] += job.responses.weights[row];
    shares /= shares.sum();
    baseline_error = -(shares * shares.log()).sum();
  }
  const auto& candidates = model.summary.validation->candidates;
  return std::pair(std::ranges::find(candidates, true, &Candidate::chosen)->validation_error,
                   baseline_error);
}

// A useless feature gains about one part in n of the error by chance, and so may a lucky lambda.
void WarnIfConstant(const Job& job, double baseline_error, Model& model) {
  const auto errors = ErrorBesideConstant(job, baseline_error, model);
  if (!errors || !(errors->second > 0) || job.rows < 10) return;
  if (!(errors->first > errors->second * (1 - 1e-4 - 1.0 / job.rows))) return;
  Warning warning{
      WarningReason::kNoBetterThanConstant,
      fmt::format(
          "the model is no better than a constant: its error is {:.3g}, and a constant's {:.3g}",
          errors->first, errors->second)};
  if (job.classifies() && !job.family().cross_entropy()) {
    warning.remedies.push_back({"try the logistic loss", "loss.kind", "LOSS_LOGISTIC"});
  }
  if (job.spec().penalty.lambdas.size() == 1 && model.summary.lambda > 0) {
    warning.remedies.push_back({"try a smaller lambda", "penalty.lambdas"});
  }
  model.warnings.push_back(std::move(warning));
}

// An exact fit that leaves other inputs unused is a formula for the target, such as a total beside
// its parts.
void WarnOfFormula(Model& model) {
  const auto r2 = model.summary.training_metrics.find("r2");
  const auto width = static_cast<Index>(model.feature_count());
  if (r2 == model.summary.training_metrics.end() || r2->second < 1 - 1e-9 ||
      model.summary.rows < 2 * model.feature_count() + 12 || model.output_count() > 1 ||
      std::ranges::count(model.warnings, WarningReason::kTargetLeak, &Warning::reason) > 0) {
    return;
  }
  const Vector effects = Eigen::Map<const Vector>(model.coefficients.data(), width)
                             .cwiseProduct(Eigen::Map<const Vector>(model.deviations.data(), width))
                             .cwiseAbs();
  std::set<Index> features;
  for (Index j = 0; j < width; ++j) {
    if (effects[j] > 1e-4 * effects.maxCoeff()) features.insert(j);
  }
  Culprits culprits = NameFeatures(model, features);
  if (culprits.columns.size() == model.schema.size()) return;
  model.warnings.push_back(
      FormulaLeak(culprits.names, std::move(culprits.columns), model.spec.targets.front()));
}

// Classical errors of counts and proportions assume a dispersion of 1. At 1.2 they are a tenth too
// small. Without overdispersion, Pearson's estimate has a variance of at least 2 / freedom.
void WarnOfOverdispersion(const Job& job, const Design& design, const FitTotals& totals,
                          Model& model) {
  const SampleSize size =
      SampleSizeOf(job, design, totals, static_cast<double>(design.problem.x.width()));
  if (job.classifies() || job.family().dispersion != Dispersion::kOne ||
      job.spec().inference.errors != StandardErrors::kClassical || size.residual_freedom() < 1) {
    return;
  }
  for (Index k = 0; k < design.problem.fits(); ++k) {
    const double dispersion = PearsonDispersion(job.family(), size, totals, k);
    if (dispersion < std::max(1.2, 1 + 4 * std::sqrt(2 / size.residual_freedom()))) continue;
    model.warnings.push_back(
        {WarningReason::kOverdispersion,
         fmt::format(
             "overdispersion: target {} varies {:.3g} times as much as the {} loss assumes, so "
             "classical standard errors are too small",
             Quoted(job.spec().targets[k]), dispersion, job.family().name),
         {job.spec().targets[k]},
         {{"use robust errors", "inference.errors", "STANDARD_ERRORS_HC1"}}});
  }
}

}  // namespace

void AddSolverWarnings(const Job& job, const Design& design, const Fit& fit,
                       const FitTotals& totals, Model& model) {
  WarnOfConvergence(fit, model);
  if (fit.basis && fit.absorption) {
    WarnOfAbsorption(design.problem.x, *fit.absorption, *fit.basis, model);
  } else if (fit.basis) {
    WarnOfDependence(design.problem.x, *fit.basis, model);
  }
  WarnOfOverdispersion(job, design, totals, model);
}

void AddErrorWarnings(const Job& job, double baseline_error, Model& model) {
  if (model.summary.validation) WarnOfOverfitting(baseline_error, model);
  WarnIfConstant(job, baseline_error, model);
  WarnOfFormula(model);
}

}  // namespace linserve
