#include "core/solve/fitter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/decompositions.h"
#include "core/linalg/parallel.h"
#include "core/solve/strategy.h"

namespace linserve {
namespace {

// The step that meets this is still taken, and leaves a validation error right to about four
// digits.
constexpr double kCandidateTolerance = 1e-3;

// The best model with an intercept alone, and the size of its objective.
struct ConstantModel {
  Coefficients coefficients;
  Vector objectives;  // one a fit
};

ConstantModel FitConstant(const Problem& problem) {
  constexpr double kLeastShare = 1e-12;  // for a class that a fold lacks
  const Index fits = problem.targets.cols();
  ConstantModel model{Coefficients::Zero(problem.x.width(), problem.outputs()), Vector::Ones(fits)};
  Eigen::ArrayXd intercepts = problem.targets.transpose() * problem.weights;
  if (problem.softmax()) {
    Eigen::ArrayXd shares = Eigen::ArrayXd::Constant(problem.softmax_classes, kLeastShare);
    for (Index i = 0; i < problem.targets.rows(); ++i) {
      shares[static_cast<Index>(problem.targets(i, 0))] += problem.weights[i];
    }
    intercepts = shares.log() - shares.log().mean();
  } else if (const double slope = TraitsOf(problem.loss_kind).probability_slope; slope > 0) {
    intercepts =
        ((1 + intercepts).max(kLeastShare) / (1 - intercepts).max(kLeastShare)).log() / slope;
  } else if (problem.loss_kind == LossKind::kSquared) {
    for (Index k = 0; k < fits; ++k) {
      const Vector squares = (problem.targets.col(k).array() - intercepts[k]).square();
      // The second term is for a constant target, whose spread is rounding.
      model.objectives[k] = problem.weights.dot(squares) + 1e-16 * intercepts[k] * intercepts[k];
    }
  }
  if (problem.x.intercept()) model.coefficients.bottomRows(1) = intercepts.transpose();
  return model;
}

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
      least_squares_(problem.x, rows_->Squares(/*with_targets=*/true)) {}

bool Fitter::SolvesDirectly(bool penalised) const {
  return problem_.loss_kind == LossKind::kSquared && (problem_.l1_share == 0 || !penalised) &&
         problem_.solver.kind == SolverKind::kUnspecified && rows_->UsesHessian(penalised);
}

Solution Fitter::Estimate(double lambda) {
  if (lambda == 0) return Solve(0);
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
    if (!penalised && problem_.loss_kind != LossKind::kPerceptron && rows_->UsesHessian(false)) {
      basis = LeastSquares(problem_.x, rows_->Squares(/*with_targets=*/false)).Solve(penalty.l2);
    }
    if (!penalised) last_.resize(0, 0);  // pinned columns must start at zero
    fit = Iterate(penalty, basis ? basis->dependent : std::vector<Index>(),
                  {.tolerance = *problem_.solver.tolerance, .report = report});
    fit.basis = std::move(basis);
  }
  if (fit.basis && !problem_.x.watch().Cancelled())
    MinimizeNorm(problem_, fit.basis->null_space, fit);
  if (penalised) fit.basis.reset();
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
  const Index fits = problem_.targets.cols();
  const Index outputs = problem_.outputs_per_fit();
  const ConstantModel constant = FitConstant(problem_);
  const Coefficients& start = last_.size() > 0 ? last_ : constant.coefficients;
  const bool may_separate = penalty.l1.isZero(0) && penalty.l2.isZero(0) &&
                            TraitsOf(problem_.loss_kind).probability_slope > 0;

  std::vector<Solution> solutions(fits);
  std::vector<std::vector<Index>> unbounded(fits);
  // Large fits take turns, since each fills the cores and has large matrices of its own.
  const Index together = SolverBytes(problem_, true) / fits < 1e8 ? fits : 1;
  const auto solve = [&](Index k) {
    Stopping own{stopping.tolerance, 0, std::max(1e-6 * constant.objectives[k], 1e-300)};
    if (together == 1) own.report = stopping.report;
    solutions[k] =
        rows_->Minimize({k, penalty, start.middleCols(k * outputs, outputs), pinned, own},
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
    const Coefficients mean_row = problem_.x.MultiplyTransposed(problem_.weights);
    const double shift = (mean_row.transpose() * fit.coefficients).mean();
    fit.coefficients.bottomRows(1).array() -= shift;
    fit.scores.array() -= shift;
  }
  fit.at_origin = fit.coefficients.transpose() * problem_.x.origin();
  return fit;
}

double Fitter::LambdaMax() const {
  const Coefficients constant = FitConstant(problem_).coefficients;
  const Index outputs = problem_.outputs_per_fit();
  const Index features = problem_.x.features();
  double largest = 0;
  for (Index k = 0; k < problem_.targets.cols(); ++k) {
    const Coefficients gradient =
        rows_->LossAt(k, constant.middleCols(k * outputs, outputs)).gradient;
    const Vector pull = gradient.topRows(features).cwiseAbs().rowwise().maxCoeff();
    largest =
        std::max(largest, pull.cwiseQuotient(problem_.penalty_scales.head(features)).maxCoeff());
  }
  return largest / problem_.l1_share;
}

}  // namespace linserve
