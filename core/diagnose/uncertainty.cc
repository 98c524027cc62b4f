#include "core/diagnose/uncertainty.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/data/spelling.h"
#include "core/design/design_memory.h"
#include "core/diagnose/clusters.h"
#include "core/diagnose/covariance.h"
#include "core/diagnose/fit_statistics.h"
#include "core/linalg/cholesky.h"
#include "core/model/distributions.h"
#include "core/model/error_plan.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

constexpr double kUndetermined = std::numeric_limits<double>::quiet_NaN();

bool HasErrors(const Job& job) {
  return job.family().dispersion != Dispersion::kNone &&
         (!job.classifies() || job.family().cross_entropy());
}

std::string ReasonForNone(const Job& job, const Fit& fit, double lambda) {
  const Family& family = job.family();
  if (!HasErrors(job)) {
    return fmt::format("the {} loss has no standard errors{}", family.name,
                       family.quadratic() ? " for classes" : "");
  }
  if (job.spec().features.has_directions()) return "monotone constraints bias the coefficients";
  if (lambda > 0) return "standard errors need coefficients that no penalty biases";
  if (!fit.basis || (family.softmax() && fit.coefficients.size() > kMostSoftmaxCoefficients)) {
    return "there are too many features for standard errors";
  }
  if (job.spec().solver.kind == SolverKind::kSgd || fit.measure > 1e-6) {
    return "standard errors need the exact optimum, and the solver stopped short of it";
  }
  if (family.softmax() && job.spec().inference.errors == StandardErrors::kHc3) {
    return "HC3 errors are not defined for softmax: use HC0 or HC1";
  }
  if (job.data.clusters.size() < PlanErrors(job.spec()).clusters.size()) {
    return "errors that allow for the groups need the rows on one server";
  }
  return "";
}

// One output's coefficients and then its score at the origin, with every dependent column at zero.
// That makes levels contrasts with their reference. Softmax's are contrasts with its first class.
Vector Contrasts(const Problem& problem, const Fit& fit, const Factorization& basis, Index output) {
  Vector all(problem.x.width() + 1);
  if (basis.solution.size() > 0) {
    all << basis.solution.col(output), basis.at_origin[output];
    return all;
  }
  Vector coefficients = fit.coefficients.col(output);
  if (problem.softmax()) coefficients -= fit.coefficients.col(0);
  if (!fit.absorption) coefficients -= basis.null_space * coefficients(basis.dependent).eval();
  all << coefficients, coefficients.dot(problem.x.origin());
  return all;
}

// For each feature and then the intercept, whether it has no estimate: the data leave it open, or
// it is absorbed.
std::vector<bool> UndeterminedColumns(const DesignMatrix& x, const Fit& fit,
                                      const Factorization& basis, const Model& model) {
  std::vector<bool> open = model.AbsorbedFeatures();
  open.push_back(!x.intercept() || fit.absorption);
  for (const Index j : fit.unbounded) open[j] = true;
  for (const Index j : basis.dependent) open[j] = true;
  if (fit.absorption) return open;
  for (const Index v : SurprisingDependences(x, basis)) {
    const auto null_vector = basis.null_space.col(v);
    for (Index j = 0; j < x.features(); ++j) {
      if (null_vector[j] != 0) open[j] = true;
    }
    // The intercept is open too if the combination is a constant other than zero.
    const double size = null_vector.cwiseAbs().dot(x.origin().cwiseAbs());
    if (std::abs(null_vector.dot(x.origin())) > 1e-9 * size) open.back() = true;
  }
  return open;
}

std::vector<int64_t> References(const DesignMatrix& x, const Factorization& basis) {
  std::vector<int64_t> references(x.features(), -1);
  for (const auto& block : x.categorical()) {
    if (std::ranges::count(basis.dependent, block.first) == 0) continue;
    std::fill_n(references.begin() + block.first, block.width, block.first);
  }
  return references;
}

std::vector<double> IntervalFactor(const Design& design, const Matrix& factor) {
  std::vector<Index> used;
  for (Index c = 0; c < factor.cols(); ++c) {
    if (!factor.col(c).isZero(0)) used.push_back(c);
  }
  const Index features = design.problem.x.features();
  Coefficients result = Coefficients::Zero(features + 1, static_cast<Index>(used.size()));
  result.topRows(factor.rows()) = factor(Eigen::all, used) / std::sqrt(design.total_weight);
  result.topRows(features) = design.coordinates.scales.asDiagonal() * result.topRows(features);
  return {result.data(), result.data() + result.size()};
}

// Of a category's Wald statistic over its count of contrasts.
struct FReference {
  double scale = 1;
  double freedom = 0;  // of the denominator
};

// Fills a model's Uncertainty, one fit after another.
class InferenceBuilder {
 public:
  InferenceBuilder(const Job& job, const Design& design, const Fit& fit, const Factorization& basis,
                   const FitTotals& totals, const SandwichSummer& sum_sandwich, Model& model)
      : job_(job),
        design_(design),
        x_(design.problem.x),
        fit_(fit),
        basis_(basis),
        totals_(totals),
        sum_sandwich_(sum_sandwich),
        model_(model),
        plan_(PlanErrors(job.spec())),
        automatic_(job.spec().inference.automatic() && !fit.absorption),
        clusters_(static_cast<double>(FewestClusters(job, fit))),
        contrasts_(std::max<Index>(design.problem.softmax_classes - 1, 1)),
        size_(SampleSizeOf(job, design, totals,
                           1.0 * contrasts_ * (x_.width() - basis.dependent.size()))),
        kept_(size_),
        undetermined_(UndeterminedColumns(x_, fit, basis, model)),
        estimates_(Coefficients::Zero(x_.features() + 1, design.problem.outputs())),
        errors_(Coefficients::Constant(estimates_.rows(), estimates_.cols(), kUndetermined)) {
    if (fit.absorption) CountAbsorbed(*fit.absorption);
  }

  // Returns why there are no standard errors, or nothing.
  absl::StatusOr<std::string> Build() && {
    const bool estimated = job_.family().dispersion == Dispersion::kEstimated;
    if ((estimated || plan_.robust()) && !(kept_.residual_freedom() > 0)) {
      return "standard errors need more observations than coefficients";
    }
    if (clusters_ == 1) return "clustered errors need at least two clusters";
    const bool student = estimated || (plan_.robust() && automatic_);
    out_.degrees_of_freedom = clusters_ > 0 ? clusters_ - 1
                              : student     ? kept_.residual_freedom()
                                            : HUGE_VAL;
    freedom_.setConstant(estimates_.rows(), estimates_.cols(), out_.degrees_of_freedom);
    out_.references = References(x_, basis_);
    if (clusters_ > 0 || (fit_.absorption && plan_.robust())) UntestLevelsOfOneCluster();
    for (Index which = 0; which < design_.problem.fits(); ++which) {
      RETURN_IF_ERROR(job_.Alive());
      ASSIGN_OR_RETURN(const bool added, AddFit(which));
      if (!added) return "the classes' coefficients are too poorly determined for standard errors";
    }
    WarnOfUntested();
    out_.estimates = Elements(estimates_);
    out_.std_errors = Elements(errors_);
    if ((freedom_.array() != out_.degrees_of_freedom).any())
      out_.own_degrees_of_freedom = Elements(freedom_);
    if (MayHaveExactIntervals(job_))
      out_.interval_factor = IntervalFactor(design_, basis_.inverse_factor);
    model_.uncertainty = std::move(out_);
    model_.summary.standard_errors = plan_.Description();
    return "";
  }

 private:
  // The fit's statistics are those of a coefficient for each level. The errors leave out the rows
  // that were set aside, and their levels, as fixest does.
  void CountAbsorbed(const Absorption& absorption) {
    for (const Absorption::Factor& factor : absorption.factors) {
      size_.rank -= 1;
      kept_.rank -= 1.0 + factor.levels.width - factor.kept_levels;
    }
    for (const Absorption::Removal& removal : absorption.removals) {
      for (const uint32_t row : removal.rows)
        kept_.observations -=
            WeightsAreCounts(job_.spec()) ? job_.data.weights()[x_.block_rows()[row]] : 1;
    }
  }

  void UntestLevelsOfOneCluster() {
    const size_t columns = job_.data.clusters.size();
    for (const Category& block : x_.categorical()) {
      if (fit_.absorption && fit_.absorption->Covers(block.first)) continue;
      for (size_t c = 0; c < std::max<size_t>(columns, 1); ++c) {
        const std::vector<bool> within = LevelsWithinOneCluster(
            x_, block, c < columns ? job_.data.clusters[c] : std::span<const uint32_t>(), fit_);
        const bool all = within[0] && out_.references[block.first] >= 0;
        if (all) freedom_.bottomRows(1).setZero();
        for (Index level = 0; level < std::ssize(within); ++level) {
          if (all || within[level]) freedom_.row(block.first + level).setZero();
        }
      }
    }
  }

  double MeanDeviance(Index which) const {
    if (basis_.minimum.size() > 0) return basis_.minimum[which];
    const Index outputs = design_.problem.outputs_per_fit();
    return 2 * design_.fitter.rows()
                   .LossAt(which, fit_.coefficients.middleCols(which * outputs, outputs))
                   .value;
  }

  double DispersionOf(Index which, double mean_deviance) const {
    const Family& family = job_.family();
    if (family.dispersion == Dispersion::kOne) return 1;
    return family.quadratic() ? mean_deviance * size_.weight / kept_.residual_freedom()
                              : PearsonDispersion(family, size_, totals_, which);
  }

  // What corrects a sandwich for the coefficients that were fitted to its residuals. Absorbed
  // levels that each lie in one cluster cost nothing, since the clusters' count allows for them.
  double SmallSampleFactor() const {
    double freedom = kept_.residual_freedom();
    if (clusters_ == 0) return plan_.sandwich == Sandwich::kHc1 ? kept_.observations / freedom : 1;
    for (size_t f = 0; fit_.absorption && f < fit_.absorption->factors.size(); ++f) {
      const Absorption::Factor& factor = fit_.absorption->factors[f];
      const auto is_nested = [&](const std::vector<uint32_t>& clusters) {
        return std::ranges::count(LevelsWithinOneCluster(x_, factor.levels, clusters, fit_),
                                  false) == 0;
      };
      const bool own =
          std::ranges::count(plan_.clusters, model_.features.TermOf(factor.levels.first)) > 0;
      if (own || std::ranges::any_of(job_.data.clusters, is_nested))
        freedom += factor.kept_levels - 1.0;
    }
    return clusters_ / (clusters_ - 1) * (kept_.observations - 1) / freedom;
  }

  // An estimate's degrees of freedom, from those that its own rows give it. `bias` is its expected
  // sandwich over its true variance.
  double FreedomOf(double own, double bias) const {
    // With more than these, or than this share of the clusters', the usual ones put a test's level
    // under a point too high. With 8 clusters and about 5 of its own, they would give 9% for 5%.
    constexpr double kEnough = 30;
    constexpr double kEnoughShare = 0.85;
    const double common = out_.degrees_of_freedom;
    if (own == 0) return 0;
    if (!automatic_ || (clusters_ > 0 && own > std::min(kEnoughShare * common, kEnough)))
      return common;
    // A sandwich that is too small widens the statistic. This t has the same variance.
    if (bias < 1 && own > 2) own = 2 / (1 - bias + 2 * bias / own);
    return std::min(own, common);
  }

  absl::StatusOr<bool> AddFit(Index which) {
    std::optional<Covariance> covariance =
        Covariance::InverseInformation(design_, fit_, basis_, which, plan_.robust());
    if (!covariance) return false;
    const double mean_deviance = MeanDeviance(which);
    const double dispersion = DispersionOf(which, mean_deviance);
    Vector own = Vector::Constant(covariance->whole().rows(), HUGE_VAL);
    Vector bias = Vector::Ones(own.size());
    const double scale = plan_.robust() ? SmallSampleFactor() : dispersion / size_.weight;
    if (plan_.robust() && covariance->whole().cols() > 0) {
      ASSIGN_OR_RETURN(const SandwichSums sums, sum_sandwich_(fit_, which, *covariance));
      covariance->SetMiddle(sums.Whitened(job_.spec(), *covariance, x_.watch()));
      own = sums.DegreesOfFreedom(*covariance);
      if (sums.shown.size() > 0) bias = scale * sums.shown;
    }
    covariance->Scale(scale);

    const Index side = x_.width() + 1;
    const Vector deviations = covariance->Deviations(x_.watch());
    Vector contrasts(contrasts_ * side);
    for (Index c = 0; c < contrasts_; ++c) {
      const Index output = job_.family().softmax() ? c + 1 : which;
      contrasts.segment(c * side, side) = Contrasts(design_.problem, fit_, basis_, output);
      estimates_.col(output) = ToUser(contrasts.segment(c * side, side));
      errors_.col(output) = ToUser(deviations.segment(c * side, side));
      for (Index j = 0; j <= x_.features(); ++j) {
        const Index at = c * side + (j < x_.features() ? j : side - 1);
        double& freedom = freedom_(j, output);
        freedom = std::isnan(deviations[at]) ? 0 : std::min(freedom, FreedomOf(own[at], bias[at]));
        if (freedom == 0 || undetermined_[j]) errors_(j, output) = kUndetermined;
        if (undetermined_[j]) freedom = out_.degrees_of_freedom;
      }
    }

    const std::string name =
        job_.family().softmax() ? job_.spec().targets[0] : model_.OutputNames()[which];
    AddErrorsOfRatings(*covariance);
    AddJointTests(name, job_.family().softmax() ? 1 : which, contrasts, *covariance);
    out_.statistics.push_back(StatisticsOf(job_, size_, totals_, job_.classifies() ? 0 : which,
                                           mean_deviance, dispersion));
    out_.statistics.back().output = name;
    out_.statistics.back().observations = kept_.observations;
    if (job_.family().quadratic())
      model_.summary.residual_std_devs.push_back(std::sqrt(dispersion) / job_.target_scale);
    return true;
  }

  // A rating table compares each level with the largest, whichever is the fit's reference.
  void AddErrorsOfRatings(const Covariance& covariance) {
    for (LevelTotals& totals : model_.level_totals) {
      const auto first = static_cast<Index>(totals.first_feature);
      const Index base = first + static_cast<Index>(totals.largest());
      if (out_.references[first] < 0 || base == first) continue;
      for (Index j = first; j < first + std::ssize(totals.exposures) && !x_.watch().Cancelled();
           ++j) {
        const Matrix v = covariance.Part({j, base}, x_.watch());
        const double variance = std::max(v(0, 0) + v(1, 1) - 2 * v(1, 0), 0.0);
        totals.errors.push_back(j == first ? errors_(base, 0)
                                           : std::sqrt(variance) / job_.target_scale);
      }
    }
  }

  // From the solver's coefficients and the origin to the user's features and intercept.
  Vector ToUser(const Vector& values) const {
    Vector user(x_.features() + 1);
    user << values.head(x_.features()).cwiseProduct(design_.coordinates.scales), values.tail(1);
    return user / job_.target_scale;
  }

  // A sandwich's noise inflates Wald's statistic more with each contrast. For clusters this is
  // Hotelling's T^2, and for rows Welch's test. `noise` is the sum of 1 / each one's degrees of
  // freedom.
  FReference ReferenceOf(double count, double noise) const {
    const double common = out_.degrees_of_freedom;
    if (!automatic_ || !plan_.robust() || count == 1)
      return {.freedom = automatic_ && noise > 0 ? count / noise : common};
    if (clusters_ > 0) return {.scale = (clusters_ - count) / common, .freedom = clusters_ - count};
    return {.scale = 1 / (1 + 2 * (count - 1) * noise / (count * (count + 2))),
            .freedom = std::min(common, count * (count + 2) / (3 * noise))};
  }

  // Wald's statistic b'V^-1 b, over those contrasts of a category's levels that have tests.
  void AddJointTests(const std::string& name, Index output, const Vector& contrasts,
                     const Covariance& covariance) {
    for (const Category& block : x_.categorical()) {
      std::vector<Index> positions;
      double noise = 0;
      for (Index j = block.first; j < block.first + static_cast<Index>(block.width); ++j) {
        if (std::isnan(errors_(j, output))) continue;
        for (Index c = 0; c < contrasts_; ++c) positions.push_back(c * (x_.width() + 1) + j);
        noise += static_cast<double>(contrasts_) / freedom_(j, output);
      }
      const auto count = static_cast<double>(positions.size());
      // With no more clusters than contrasts, the covariance is singular and there is no test.
      if (positions.empty() || (clusters_ > 0 && count >= clusters_) || x_.watch().Cancelled())
        continue;
      const Cholesky factor(covariance.Part(positions, x_.watch()), {}, x_.watch());
      if (factor.ill_conditioned()) continue;
      const Vector tested = contrasts(positions);
      const auto [scale, freedom] = ReferenceOf(count, noise);
      const double wald = scale * tested.dot(factor.Solve(tested));
      out_.joint_tests.push_back({.output = name,
                                  .column = model_.features.TermOf(block.first),
                                  .statistic = std::isinf(freedom) ? wald : wald / count,
                                  .degrees_of_freedom = positions.size(),
                                  .p_value = FTestPValue(wald / count, count, freedom),
                                  .denominator_degrees_of_freedom = freedom});
    }
  }

  void WarnOfUntested() {
    std::vector<std::string> names;
    std::vector<std::string> columns;
    for (Index j = 0; j <= x_.features(); ++j) {
      if (freedom_.row(j)
              .rightCols(job_.family().softmax() ? contrasts_ : freedom_.cols())
              .minCoeff() > 0)
        continue;
      names.push_back(j < x_.features() ? model_.features.NameOf(j) : "(intercept)");
      if (j == x_.features()) continue;
      const std::string column = model_.features.TermOf(j);
      if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
    if (names.empty()) return;
    model_.warnings.push_back({WarningReason::kNoTest,
                               fmt::format("no test of {}: such an estimate rests on too few {} "
                                           "for the residuals to show its error",
                                           QuotedList(names), clusters_ > 0 ? "clusters" : "rows"),
                               std::move(columns)});
  }

  const Job& job_;
  const Design& design_;
  const DesignMatrix& x_;
  const Fit& fit_;
  const Factorization& basis_;
  const FitTotals& totals_;
  const SandwichSummer& sum_sandwich_;
  Model& model_;
  ErrorPlan plan_;
  bool automatic_;   // whether tests may depart from the textbook's, to keep their level
  double clusters_;  // in the column that has the fewest
  Index contrasts_;  // the outputs of one fit that have estimates
  SampleSize size_;
  SampleSize kept_;  // the same, without the rows that absorbed levels set aside
  std::vector<bool> undetermined_;
  Coefficients estimates_;
  Coefficients errors_;
  Coefficients freedom_;
  Uncertainty out_;
};

}  // namespace

std::vector<Index> SurprisingDependences(const DesignMatrix& x, const Factorization& basis) {
  std::vector<Index> positions;
  for (size_t v = 0; v < basis.dependent.size(); ++v) {
    const auto is_reference = [&](const auto& block) { return block.first == basis.dependent[v]; };
    if (std::ranges::none_of(x.categorical(), is_reference))
      positions.push_back(static_cast<Index>(v));
  }
  return positions;
}

bool MayHaveExactIntervals(const Job& job) {
  const Spec& spec = job.spec();
  const ErrorPlan plan = PlanErrors(spec);
  return !job.classifies() && job.family().quadratic() && WeightsAreCounts(spec) &&
         spec.absorb_columns.empty() && plan.clusters.empty() &&
         (spec.inference.automatic() || !plan.robust());
}

SandwichSummer SandwichOfRows(const Job& job, const Design& design) {
  return
      [&](const Fit& fit, Index which, const Covariance& inverse) -> absl::StatusOr<SandwichSums> {
        const Problem& problem = design.problem;
        const Index outputs = problem.outputs_per_fit();
        const FittedRows rows{problem.x, problem.responses,
                              fit.scores.middleCols(which * outputs, outputs), which};
        if (job.data.clusters.empty()) return SumSandwich(job, rows, inverse);
        return SumClusteredSandwich(job, rows, inverse);
      };
}

absl::Status AddUncertainty(const Job& job, const Design& design, const Fit& fit,
                            const FitTotals& totals, const SandwichSummer& sum_sandwich,
                            Model& model) {
  std::string reason = ReasonForNone(job, fit, model.summary.lambda);
  if (reason.empty() && fit.basis) {
    ASSIGN_OR_RETURN(
        reason,
        InferenceBuilder(job, design, fit, *fit.basis, totals, sum_sandwich, model).Build());
  }
  if (reason.empty()) return absl::OkStatus();
  if (job.spec().inference.demands_errors()) {
    return Refusal(FaultReason::kSpec, "the fit cannot have the errors that were asked for: {}",
                   reason);
  }
  model.summary.no_inference = {.reason = FaultReason::kModelLacks, .cause = std::move(reason)};
  if (model.summary.lambda > 0 && HasErrors(job) && !job.spec().features.has_directions()) {
    model.summary.no_inference.remedies = {{"train without a penalty", "penalty.lambdas", "0"}};
  }
  return absl::OkStatus();
}

}  // namespace linserve
