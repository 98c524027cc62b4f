#include "core/solve/fitter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/decompositions.h"
#include "core/linalg/parallel.h"
#include "core/solve/local_objective.h"
#include "core/solve/strategy.h"

namespace linserve {
namespace {

// The step that meets this is still taken, and leaves a validation error right to about four
// digits.
constexpr double kCandidateTolerance = 1e-3;
// Unpenalised coefficients get published. After a last Newton step from a measure of 1e-8, a rare
// class's were right to five digits. So unless that measure was below this, one more step follows.
constexpr double kPublishedMeasure = 1e-12;

// Of the coefficients that give the same scores, takes those that the penalty would choose as it
// fades.
void MinimizeNorm(const Problem& problem, const Matrix& null_space, Fit& fit) {
  if (null_space.cols() == 0) return;
  const auto metric = problem.penalty_scales.asDiagonal();
  const Matrix shift = NearestCombination(metric * null_space, metric * fit.coefficients);
  fit.coefficients -= null_space * shift;
  fit.at_origin -= shift.transpose() * (null_space.transpose() * problem.x.origin());
}

}  // namespace

Fitter::Fitter(const Problem& problem) : Fitter(problem, LocalRowAccess(problem)) {}

Fitter::Fitter(const Problem& problem, std::unique_ptr<RowAccess> rows)
    : problem_(problem),
      rows_(std::move(rows)),
      least_squares_(problem.x, rows_->Squares(/*with_targets=*/true)),
      constant_(problem.family.FitConstant(problem.responses, problem.softmax_classes)) {}

Coefficients Fitter::ConstantCoefficients() const {
  Coefficients coefficients = Coefficients::Zero(problem_.x.width(), problem_.outputs());
  if (problem_.x.intercept()) coefficients.bottomRows(1) = constant_.intercepts.transpose();
  return coefficients;
}

bool Fitter::SolvesDirectly(bool penalised) const {
  return problem_.family.quadratic() && (problem_.l1_share == 0 || !penalised) &&
         problem_.solver.kind == SolverKind::kUnspecified && rows_->UsesHessian(penalised);
}

Solution Fitter::Estimate(double lambda) {
  if (lambda == 0 || !problem_.orderings.empty()) return Solve(lambda);
  const Penalty penalty = problem_.PenaltyAt(lambda);
  if (SolvesDirectly(true)) {
    const Coefficients coefficients = least_squares_.Estimate(penalty.l2);
    return {coefficients, problem_.x.Multiply(coefficients)};
  }
  // Under a ridge the coefficients move smoothly with ln lambda, so the last step foretells the
  // next.
  Coefficients last = last_;
  const double step = last_lambda_ > 0 ? std::log(lambda / last_lambda_) : 0;
  if (step * last_step_ > 0 && !penalty.has_l1()) {
    last_ += std::min(step / last_step_, 1.0) * (last_ - before_last_);
  }
  Solution solution =
      Iterate(penalty, {}, {std::max(kCandidateTolerance, *problem_.solver.tolerance)});
  before_last_ = std::move(last);
  last_ = solution.coefficients;
  last_step_ = step;
  last_lambda_ = lambda;
  return solution;
}

Fit Fitter::Solve(double lambda, const std::function<void(size_t, double)>& report) {
  const Penalty penalty = problem_.PenaltyAt(lambda);
  const bool penalised = lambda > 0;
  Fit fit;
  if (SolvesDirectly(penalised)) {
    fit = SolveDirectly(penalty);
  } else {
    std::optional<Factorization> basis;
    if (!penalised && problem_.family.shape != LossShape::kPerceptron &&
        rows_->UsesHessian(false)) {
      basis = LeastSquares(problem_.x, rows_->Squares(/*with_targets=*/false)).Solve(penalty.l2);
    }
    if (!penalised) last_.resize(0, 0);  // pinned columns must start at zero
    const std::vector<Index> pinned = basis ? basis->dependent : std::vector<Index>();
    const Stopping stopping{.tolerance = *problem_.solver.tolerance, .report = report};
    fit = Iterate(penalty, pinned, stopping);
    const bool newton =
        problem_.family.smooth() && problem_.solver.kind == SolverKind::kUnspecified;
    if (basis && newton && fit.converged && fit.measure > kPublishedMeasure) {
      const size_t iterations = fit.iterations;
      last_ = fit.coefficients;
      fit = Iterate(penalty, pinned, stopping);
      fit.iterations += iterations;
    }
    fit.basis = std::move(basis);
  }
  if (fit.basis && !problem_.x.watch().Cancelled())
    MinimizeNorm(problem_, fit.basis->null_space, fit);
  if (penalised) fit.basis.reset();
  return Obeys(fit.coefficients, problem_.orderings) ? std::move(fit) : SolveInOrder(penalty);
}

Fit Fitter::SolveInOrder(const Penalty& penalty) const {
  const LocalObjective objective(problem_.x, problem_.family.loss(), problem_.responses, penalty);
  Fit fit{MinimizeInOrder(objective, ConstantCoefficients(), problem_.orderings,
                          {.tolerance = *problem_.solver.tolerance,
                           .max_iterations = problem_.solver.max_iterations.value_or(100),
                           .least_value = std::max(1e-6 * constant_.objectives[0], 1e-300)})};
  fit.at_origin = fit.coefficients.transpose() * problem_.x.origin();
  return fit;
}

Fit Fitter::SolveDirectly(const Penalty& penalty) {
  Fit fit;
  fit.basis = least_squares_.Solve(penalty.l2);
  fit.coefficients = fit.basis->solution;
  fit.scores = least_squares_.TakeScores(fit.coefficients);
  fit.at_origin = fit.basis->at_origin;
  fit.solver = least_squares_.used_qr() ? "QR in extended precision" : "Cholesky with refinement";
  fit.iterations = 1;
  fit.objective = fit.basis->minimum.sum() / 2;
  fit.converged = true;
  return fit;
}

Fit Fitter::Iterate(const Penalty& penalty, const std::vector<Index>& pinned,
                    const Stopping& stopping) {
  const Index fits = problem_.fits();
  const Index outputs = problem_.outputs_per_fit();
  const Coefficients start = last_.size() > 0 ? last_ : ConstantCoefficients();
  const bool may_separate =
      penalty.l1.isZero(0) && penalty.l2.isZero(0) && problem_.family.may_separate();
  std::vector<Solution> solutions(fits);
  std::vector<std::vector<Index>> unbounded(fits);
  // Large fits take turns, since each fills the cores and has large matrices of its own.
  constexpr double kLargeFitBytes = 1e8;
  const Index together = SolverBytes(problem_, true) / fits < kLargeFitBytes ? fits : 1;
  const auto solve = [&](Index k) {
    // An objective a millionth of the constant model's counts as an exact fit.
    Stopping own{.tolerance = stopping.tolerance,
                 .least_value = std::max(1e-6 * constant_.objectives[k], 1e-300)};
    if (together == 1) own.report = stopping.report;
    solutions[k] = rows_->Minimize({.fit = k,
                                    .penalty = penalty,
                                    .start = start.middleCols(k * outputs, outputs),
                                    .curvature = constant_.curvature,
                                    .pinned = pinned,
                                    .stopping = own},
                                   may_separate ? &unbounded[k] : nullptr);
  };
  for (Index first = 0; first < fits; first += together) {
    ParallelFor(together, [&](size_t k) { solve(first + static_cast<Index>(k)); });
  }

  Fit fit{{.coefficients = start,
           .scores = Matrix(problem_.x.rows(), start.cols()),
           .solver = solutions[0].solver,
           .converged = true}};
  for (Index k = 0; k < fits; ++k) {
    const Solution& one = solutions[k];
    fit.coefficients.middleCols(k * outputs, outputs) = one.coefficients;
    fit.scores.middleCols(k * outputs, outputs) = one.scores;
    fit.iterations = std::max(fit.iterations, one.iterations);
    fit.objective += one.objective;
    fit.measure = std::max(fit.measure, one.measure);
    fit.converged = fit.converged && one.converged && unbounded[k].empty();
    fit.unbounded.insert(fit.unbounded.end(), unbounded[k].begin(), unbounded[k].end());
  }
  if (problem_.softmax() && problem_.x.intercept() && penalty.has_l1()) {
    // A constant added to every class changes nothing, and an L1 term leaves it to chance. Without
    // one, every row's scores sum to zero. With one, the mean row's are made to.
    const Coefficients mean_row = problem_.x.MultiplyTransposed(problem_.responses.weights);
    const double shift = (mean_row.transpose() * fit.coefficients).mean();
    fit.coefficients.bottomRows(1).array() -= shift;
    fit.scores.array() -= shift;
  }
  fit.at_origin = fit.coefficients.transpose() * problem_.x.origin();
  return fit;
}

double Fitter::LambdaMax() const {
  const Coefficients constant = ConstantCoefficients();
  const Index outputs = problem_.outputs_per_fit();
  const Index features = problem_.x.features();
  double largest = 0;
  for (Index k = 0; k < problem_.fits(); ++k) {
    const Coefficients gradient =
        rows_->LossAt(k, constant.middleCols(k * outputs, outputs)).gradient;
    const Vector pull = gradient.topRows(features).cwiseAbs().rowwise().maxCoeff();
    largest =
        std::max(largest, pull.cwiseQuotient(problem_.penalty_scales.head(features)).maxCoeff());
  }
  return largest / problem_.l1_share;
}

}  // namespace linserve
