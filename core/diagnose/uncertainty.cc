#include "core/diagnose/uncertainty.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/solve/least_squares.h"

namespace linserve {
namespace {

constexpr double kUndetermined = std::numeric_limits<double>::quiet_NaN();

double DegreesOfFreedom(const Design& design, const Factorization& basis) {
  return design.total_weight -
         static_cast<double>(design.problem.x.width() - basis.dependent.size());
}

std::string ReasonForNone(const Job& job, const Design& design, const Fit& fit, double lambda) {
  if (job.classifies() && job.spec().loss.kind != LossKind::kLogistic) {
    return "standard errors exist only for least-squares regression and the logistic loss";
  }
  if (lambda > 0) return "a penalty biases the coefficients: standard errors need --lambda 0";
  if (job.link.softmax) {
    return "standard errors need a binary fit: for more classes use --multiclass one-vs-all";
  }
  if (!fit.basis) return "there are too many features for standard errors";
  if (job.spec().solver.kind == SolverKind::kSgd || fit.measure > 1e-6) {
    return "standard errors need the exact optimum, and the solver stopped short of it";
  }
  if (!job.classifies() && !(DegreesOfFreedom(design, *fit.basis) > 0)) {
    return "standard errors need more rows, counted by their weights, than coefficients";
  }
  return "";
}

// One output's estimates and errors in the solver's coordinates, with the intercept apart.
struct OutputErrors {
  Vector estimates;
  Vector errors;
  double intercept = 0;
  double intercept_error = 0;
};

// The fit with every dependent column at zero, which makes levels contrasts with their reference.
OutputErrors Contrasts(const DesignMatrix& x, const Fit& fit, Index output) {
  const Factorization& basis = *fit.basis;
  if (basis.solution.size() > 0) return {basis.solution.col(output), {}, basis.at_origin[output]};
  const Vector coefficients = fit.coefficients.col(output);
  const Vector contrasts = coefficients - basis.null_space * coefficients(basis.dependent);
  return {contrasts, {}, contrasts.dot(x.origin())};
}

// The covariance is unit^2 FF'.
void SetErrors(const Factorization& factorization, double unit, OutputErrors& output) {
  output.errors = unit * factorization.inverse_factor.rowwise().norm();
  output.intercept_error = unit * factorization.origin_factor.norm();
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

void AddUncertainty(const Job& job, const Design& design, const Fit& fit, Model& model) {
  model.summary.no_inference_reason = ReasonForNone(job, design, fit, model.summary.lambda);
  if (!model.summary.no_inference_reason.empty()) return;
  const Problem& problem = design.problem;
  const Factorization& basis = *fit.basis;
  const Index features = problem.x.features();
  const double freedom = job.classifies() ? HUGE_VAL : DegreesOfFreedom(design, basis);
  const Vector to_user = design.coordinates.scales / job.target_scale;

  Coefficients estimates = Coefficients::Zero(features + 1, problem.outputs());
  Coefficients errors = estimates;
  for (Index k = 0; k < problem.outputs(); ++k) {
    OutputErrors output = Contrasts(problem.x, fit, k);
    if (job.classifies()) {
      // The covariance is the inverse of the Hessian of the summed loss.
      SetErrors(design.fitter.rows().FactorHessian(k, fit.coefficients.col(k)),
                1 / std::sqrt(design.total_weight), output);
    } else {
      const double mean_square =
          basis.minimum.size() > 0
              ? basis.minimum[k]
              : 2 * design.fitter.rows().LossAt(k, fit.coefficients.col(k)).value;
      SetErrors(basis, std::sqrt(mean_square / freedom), output);
      model.summary.residual_std_devs.push_back(
          std::sqrt(mean_square * design.total_weight / freedom) / job.target_scale);
    }
    estimates.col(k) << output.estimates.head(features).cwiseProduct(to_user),
        output.intercept / job.target_scale;
    errors.col(k) << output.errors.head(features).cwiseProduct(to_user),
        problem.x.intercept() ? output.intercept_error / job.target_scale : kUndetermined;
  }
  errors(UndeterminedColumns(problem.x, fit), Eigen::all).setConstant(kUndetermined);

  model.uncertainty = Uncertainty{
      freedom,
      {estimates.data(), estimates.data() + estimates.size()},
      {errors.data(), errors.data() + errors.size()},
      References(problem.x, basis),
      job.classifies() ? std::vector<double>() : IntervalFactor(design, basis.inverse_factor)};
}

}  // namespace linserve
