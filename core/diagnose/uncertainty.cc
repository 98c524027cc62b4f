#include "core/diagnose/uncertainty.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/design/design_memory.h"
#include "core/diagnose/covariance.h"
#include "core/diagnose/fit_statistics.h"
#include "core/linalg/cholesky.h"
#include "core/model/distributions.h"
#include "core/solve/least_squares.h"

namespace linserve {
namespace {

constexpr double kUndetermined = std::numeric_limits<double>::quiet_NaN();

size_t ClusterCount(const Job& job) {
  return job.data.clusters.empty() ? 0 : std::ranges::max(job.data.clusters) + 1;
}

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
  if (ClusterCount(job) == 1) return "clustered errors need at least two clusters";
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
  const Vector contrasts = coefficients - basis.null_space * coefficients(basis.dependent);
  all << contrasts, contrasts.dot(problem.x.origin());
  return all;
}

// The columns whose coefficient the data leave open.
std::vector<Index> UndeterminedColumns(const DesignMatrix& x, const Fit& fit) {
  std::vector<Index> columns = fit.unbounded;
  columns.insert(columns.end(), fit.basis->dependent.begin(), fit.basis->dependent.end());
  for (const Index v : SurprisingDependences(x, *fit.basis)) {
    const auto null_vector = fit.basis->null_space.col(v);
    for (Index j = 0; j < x.features(); ++j) {
      if (null_vector[j] != 0) columns.push_back(j);
    }
    // The intercept is open too if the combination is a constant other than zero.
    const double size = null_vector.cwiseAbs().dot(x.origin().cwiseAbs());
    if (std::abs(null_vector.dot(x.origin())) > 1e-9 * size) columns.push_back(x.features());
  }
  return columns;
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

// Fills a model's Uncertainty, one fit after another.
class InferenceBuilder {
 public:
  InferenceBuilder(const Job& job, const Design& design, const Fit& fit, const Factorization& basis,
                   const FitTotals& totals, Model& model)
      : job_(job),
        design_(design),
        x_(design.problem.x),
        fit_(fit),
        basis_(basis),
        totals_(totals),
        model_(model),
        contrasts_(std::max<Index>(design.problem.softmax_classes - 1, 1)),
        size_(SampleSizeOf(job, design, totals,
                           1.0 * contrasts_ * (x_.width() - basis.dependent.size()))),
        undetermined_(UndeterminedColumns(x_, fit)),
        estimates_(Coefficients::Zero(x_.features() + 1, design.problem.outputs())),
        errors_(Coefficients::Constant(estimates_.rows(), estimates_.cols(), kUndetermined)) {}

  // Returns why there are no standard errors, or nothing.
  std::string Build() && {
    const bool estimated = job_.family().dispersion == Dispersion::kEstimated;
    if ((estimated || job_.spec().inference.robust()) && !(size_.residual_freedom() > 0)) {
      return "standard errors need more rows, counted by their weights, than coefficients";
    }
    const auto clusters = static_cast<double>(ClusterCount(job_));
    out_.degrees_of_freedom = !estimated     ? HUGE_VAL
                              : clusters > 0 ? clusters - 1
                                             : size_.residual_freedom();
    for (Index which = 0; which < design_.problem.fits() && !x_.watch().Cancelled(); ++which) {
      if (!AddFit(which))
        return "the classes' coefficients are too poorly determined for standard errors";
    }
    errors_(undetermined_, Eigen::all).setConstant(kUndetermined);
    out_.estimates = Elements(estimates_);
    out_.std_errors = Elements(errors_);
    out_.references = References(x_, basis_);
    // Exact intervals assume one variance for all rows, which robust errors deny.
    if (job_.family().quadratic() && !job_.spec().inference.robust()) {
      out_.interval_factor = IntervalFactor(design_, basis_.inverse_factor);
    }
    model_.uncertainty = std::move(out_);
    return "";
  }

 private:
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
    return family.quadratic() ? mean_deviance * size_.weight / size_.residual_freedom()
                              : PearsonDispersion(family, size_, totals_, which);
  }

  // What corrects a sandwich for the coefficients that were fitted to its residuals.
  double SmallSampleFactor() const {
    if (const auto clusters = static_cast<double>(ClusterCount(job_)); clusters > 0) {
      return clusters / (clusters - 1) * (size_.observations - 1) / size_.residual_freedom();
    }
    const bool hc1 = job_.spec().inference.errors == StandardErrors::kHc1;
    return hc1 ? size_.observations / size_.residual_freedom() : 1;
  }

  bool AddFit(Index which) {
    const bool robust = job_.spec().inference.robust();
    std::optional<Covariance> covariance =
        Covariance::InverseInformation(design_, fit_, basis_, which, robust);
    if (!covariance) return false;
    const double mean_deviance = MeanDeviance(which);
    const double dispersion = DispersionOf(which, mean_deviance);
    if (robust) covariance->MakeRobust(job_, design_, fit_, which);
    covariance->Scale(robust ? SmallSampleFactor() : dispersion / size_.weight);

    const Index side = x_.width() + 1;
    const Vector deviations = covariance->Deviations(x_.watch());
    Vector contrasts(contrasts_ * side);
    for (Index c = 0; c < contrasts_; ++c) {
      const Index output = job_.family().softmax() ? c + 1 : which;
      contrasts.segment(c * side, side) = Contrasts(design_.problem, fit_, basis_, output);
      estimates_.col(output) = ToUser(contrasts.segment(c * side, side));
      errors_.col(output) = ToUser(deviations.segment(c * side, side));
    }
    if (!x_.intercept()) errors_.bottomRows(1).setConstant(kUndetermined);

    const std::string name =
        job_.family().softmax() ? job_.spec().targets[0] : model_.OutputNames()[which];
    AddJointTests(name, contrasts, *covariance);
    out_.statistics.push_back(StatisticsOf(job_, size_, totals_, job_.classifies() ? 0 : which,
                                           mean_deviance, dispersion));
    out_.statistics.back().output = name;
    if (job_.family().quadratic())
      model_.summary.residual_std_devs.push_back(std::sqrt(dispersion) / job_.target_scale);
    return true;
  }

  // From the solver's coefficients and the origin to the user's features and intercept.
  Vector ToUser(const Vector& values) const {
    Vector user(x_.features() + 1);
    user << values.head(x_.features()).cwiseProduct(design_.coordinates.scales), values.tail(1);
    return user / job_.target_scale;
  }

  // Wald's statistic b'V^-1 b, over the contrasts of a category's levels.
  void AddJointTests(const std::string& output, const Vector& contrasts,
                     const Covariance& covariance) {
    for (const auto& block : x_.categorical()) {
      std::vector<Index> positions;
      for (Index j = block.first; j < block.first + static_cast<Index>(block.width); ++j) {
        if (std::ranges::count(undetermined_, j) > 0) continue;
        for (Index c = 0; c < contrasts_; ++c) positions.push_back(c * (x_.width() + 1) + j);
      }
      if (positions.empty() || x_.watch().Cancelled()) continue;
      // With fewer clusters than levels, the covariance is singular and there is no test.
      const Cholesky factor(covariance.Part(positions, x_.watch()), {}, x_.watch());
      if (factor.ill_conditioned()) continue;
      const Vector tested = contrasts(positions);
      const auto count = static_cast<double>(positions.size());
      const double wald = tested.dot(factor.Solve(tested));
      const double freedom = out_.degrees_of_freedom;
      out_.joint_tests.push_back({.output = output,
                                  .column = model_.features.TermOf(block.first),
                                  .statistic = std::isinf(freedom) ? wald : wald / count,
                                  .degrees_of_freedom = positions.size(),
                                  .p_value = FTestPValue(wald / count, count, freedom)});
    }
  }

  const Job& job_;
  const Design& design_;
  const DesignMatrix& x_;
  const Fit& fit_;
  const Factorization& basis_;
  const FitTotals& totals_;
  Model& model_;
  Index contrasts_;  // the outputs of one fit that have estimates
  SampleSize size_;
  std::vector<Index> undetermined_;
  Coefficients estimates_;
  Coefficients errors_;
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

void AddUncertainty(const Job& job, const Design& design, const Fit& fit, const FitTotals& totals,
                    Model& model) {
  std::string reason;
  reason = ReasonForNone(job, fit, model.summary.lambda);
  if (reason.empty() && fit.basis)
    reason = InferenceBuilder(job, design, fit, *fit.basis, totals, model).Build();
  if (reason.empty()) return;
  model.summary.no_inference = {.reason = FaultReason::kModelLacks, .cause = std::move(reason)};
  if (model.summary.lambda > 0 && HasErrors(job) && !job.spec().features.has_directions()) {
    model.summary.no_inference.remedies = {{"train without a penalty", "penalty.lambdas", "0"}};
  }
}

}  // namespace linserve
