#include "core/solve/fitter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/decompositions.h"
#include "core/linalg/parallel.h"
#include "core/solve/local_objective.h"
#include "core/solve/methods.h"
#include "core/solve/solver_memory.h"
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
  const Matrix shift =
      NearestCombination(metric * null_space, metric * fit.coefficients, problem.x.watch());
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

Solution Fitter::Estimate(double lambda, double slack) {
  if (lambda == 0 || !problem_.orderings.empty()) return Solve(lambda);
  if (LassoPath::Suits(problem_)) return std::move(Along({&lambda, 1}, /*exactly=*/false)[0]);
  if (Fitter& narrowest = Narrowest(); &narrowest != this) {
    Solution solution = narrowest.Estimate(lambda);
    solution.coefficients = row_space_->Widen(solution.coefficients);
    return solution;
  }
  const Penalty penalty = problem_.PenaltyAt(lambda);
  if (SolvesDirectly(true)) {
    if (auto fit = SolveWithoutGram(penalty, slack)) return *std::move(fit);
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

size_t Fitter::batch() const { return LassoPath::Suits(problem_) ? LassoPath::Batch(problem_) : 1; }

std::vector<Fit> Fitter::Along(std::span<const double> lambdas, bool exactly) {
  const double tolerance = *problem_.solver.tolerance;
  if (LassoPath::Suits(problem_) && std::ranges::min(lambdas) > 0) {
    return FollowPaths(lambdas, {exactly ? tolerance : std::max(kCandidateTolerance, tolerance)},
                       LassoPath::Care::kReusingHessians);
  }
  std::vector<Fit> fits;
  for (const double lambda : lambdas) {
    fits.push_back(exactly ? Solve(lambda) : Fit{Estimate(lambda)});
    if (exactly) last_ = fits.back().coefficients;
  }
  return fits;
}

Fitter& Fitter::Narrowest() {
  if (!std::exchange(tried_row_space_, true) && RowSpace::Suits(problem_)) {
    row_space_ = std::make_unique<RowSpace>(problem_);
    narrower_ = std::make_unique<Fitter>(row_space_->problem());
  }
  return narrower_ ? *narrower_ : *this;
}

std::optional<Fit> Fitter::SolveNarrowest(double lambda) {
  row_space_->SetFamily(problem_.family);
  Fit fit = narrower_->Solve(lambda);
  fit.coefficients = row_space_->Widen(fit.coefficients);
  // A ridge bounds the distance to the optimum by the sum of gradient^2 / (2 l2).
  const Vector l2 = problem_.PenaltyAt(lambda).l2.head(problem_.x.features());
  const Index outputs = problem_.outputs_per_fit();
  double distance = 0;
  for (Index k = 0; k < problem_.fits(); ++k) {
    const Point point = rows_->LossAt(k, fit.coefficients.middleCols(k * outputs, outputs));
    const Coefficients gradient =
        point.gradient.topRows(l2.size()) + l2.asDiagonal() * point.coefficients.topRows(l2.size());
    distance += gradient.rowwise().squaredNorm().cwiseQuotient(l2).sum() / 2;
  }
  if (!(distance <= *problem_.solver.tolerance * fit.objective) && fit.converged) {
    if (fit.coefficients.allFinite()) last_ = std::move(fit.coefficients);
    return std::nullopt;
  }
  fit.solver += ", in the span of the rows";
  fit.at_origin = fit.coefficients.transpose() * problem_.x.origin();
  return fit;
}

Fit Fitter::Solve(double lambda, const std::function<void(size_t, double)>& report) {
  const bool penalised = lambda > 0;
  if (penalised && LassoPath::Suits(problem_)) {
    paths_.clear();
    std::vector<Fit> fits =
        FollowPaths({&lambda, 1}, {.tolerance = *problem_.solver.tolerance, .report = report},
                    LassoPath::Care::kExact);
    paths_.clear();
    return std::move(fits[0]);
  }
  if (penalised && &Narrowest() != this) {
    if (std::optional<Fit> fit = SolveNarrowest(lambda)) return *std::move(fit);
  }
  const Penalty penalty = problem_.PenaltyAt(lambda);
  Fit fit;
  if (SolvesDirectly(penalised)) {
    // The square bounds the coefficients' error by the tolerance, as a last Newton step would.
    auto quick = SolveWithoutGram(penalty, std::pow(*problem_.solver.tolerance, 2));
    fit = quick ? *std::move(quick) : SolveDirectly(penalty);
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

std::optional<Fit> Fitter::SolveWithoutGram(const Penalty& penalty, double tolerance) {
  constexpr Index kPassesAround = 4;  // for the first and last points, and the preconditioner
  if (!(penalty.l2.head(problem_.x.features()).array() > 0).all()) return std::nullopt;
  const Coefficients start = last_.size() > 0 ? last_ : ConstantCoefficients();
  std::vector<Solution> solutions;
  for (Index k = 0; k < problem_.fits(); ++k) {
    const Index left = PassesBeforeGram(problem_) - passes_without_gram_;
    if (left <= kPassesAround) return std::nullopt;
    solutions.push_back(MinimizeQuadratic(
        LocalObjective(problem_.x, problem_.family.loss(), problem_.responses, penalty, k),
        start.col(k),
        {.tolerance = tolerance,
         .max_iterations = static_cast<size_t>(left),
         .least_value = std::max(1e-6 * constant_.objectives[k], 1e-300)}));
    const Solution& last = solutions.back();
    passes_without_gram_ += last.converged ? Index(last.iterations) + kPassesAround : left;
    if (!last.converged) return std::nullopt;
  }
  Fit fit = SideBySide(std::move(solutions), /*has_l1=*/false);
  last_ = fit.coefficients;
  return fit;
}

void Fitter::ForEachFit(const Stopping& stopping,
                        absl::FunctionRef<void(Index, const Stopping&)> solve) {
  const Index fits = problem_.fits();
  const Index together = FitsTakeTurns(problem_) ? 1 : fits;
  for (Index first = 0; first < fits; first += together) {
    ParallelFor(together, [&](size_t offset) {
      const Index k = first + static_cast<Index>(offset);
      // An objective a millionth of the constant model's counts as an exact fit.
      Stopping own{.tolerance = stopping.tolerance,
                   .least_value = std::max(1e-6 * constant_.objectives[k], 1e-300)};
      if (together == 1) own.report = stopping.report;
      solve(k, own);
    });
  }
}

Fit Fitter::Iterate(const Penalty& penalty, const std::vector<Index>& pinned,
                    const Stopping& stopping) {
  const Index outputs = problem_.outputs_per_fit();
  const Coefficients start = last_.size() > 0 ? last_ : ConstantCoefficients();
  const bool may_separate =
      penalty.l1.isZero(0) && penalty.l2.isZero(0) && problem_.family.may_separate();
  std::vector<Solution> solutions(problem_.fits());
  std::vector<std::vector<Index>> unbounded(problem_.fits());
  ForEachFit(stopping, [&](Index k, const Stopping& own) {
    solutions[k] = rows_->Minimize({.fit = k,
                                    .penalty = penalty,
                                    .start = start.middleCols(k * outputs, outputs),
                                    .curvature = constant_.curvature,
                                    .pinned = pinned,
                                    .stopping = own},
                                   may_separate ? &unbounded[k] : nullptr);
  });
  Fit fit = SideBySide(std::move(solutions), penalty.has_l1());
  for (const std::vector<Index>& columns : unbounded) {
    fit.unbounded.insert(fit.unbounded.end(), columns.begin(), columns.end());
  }
  fit.converged = fit.converged && fit.unbounded.empty();
  return fit;
}

std::vector<Fit> Fitter::FollowPaths(std::span<const double> lambdas, const Stopping& stopping,
                                     LassoPath::Care care) {
  const Index outputs = problem_.outputs_per_fit();
  const bool warm = care == LassoPath::Care::kExact && last_.size() > 0;
  for (Index k = std::ssize(paths_); k < problem_.fits(); ++k) {
    const Coefficients start = warm ? last_ : ConstantCoefficients();
    paths_.emplace_back(problem_, k, start.middleCols(k * outputs, outputs), care);
  }
  std::vector<std::vector<Solution>> by_lambda(lambdas.size(),
                                               std::vector<Solution>(problem_.fits()));
  ForEachFit(stopping, [&](Index k, Stopping own) {
    own.max_iterations = MostIterations(problem_);
    std::vector<Solution> solutions = paths_[k].Follow(lambdas, own);
    for (size_t l = 0; l < lambdas.size(); ++l) by_lambda[l][k] = std::move(solutions[l]);
  });
  std::vector<Fit> fits;
  fits.reserve(lambdas.size());
  for (std::vector<Solution>& solutions : by_lambda) {
    fits.push_back(SideBySide(std::move(solutions), /*has_l1=*/true));
  }
  return fits;
}

Fit Fitter::SideBySide(std::vector<Solution> solutions, bool has_l1) {
  const Index outputs = problem_.outputs_per_fit();
  Fit fit{std::move(solutions[0])};
  fit.coefficients.conservativeResize(Eigen::NoChange, problem_.outputs());
  fit.scores.conservativeResize(problem_.x.rows(), problem_.outputs());
  for (Index k = 1; k < problem_.fits(); ++k) {
    const Solution& one = solutions[k];
    fit.coefficients.middleCols(k * outputs, outputs) = one.coefficients;
    fit.scores.middleCols(k * outputs, outputs) = one.scores;
    fit.iterations = std::max(fit.iterations, one.iterations);
    fit.objective += one.objective;
    fit.measure = std::max(fit.measure, one.measure);
    fit.converged = fit.converged && one.converged;
  }
  if (problem_.softmax() && problem_.x.intercept() && has_l1) {
    // A constant added to every class changes nothing, and an L1 term leaves it to chance. Without
    // one, every row's scores sum to zero. With one, the mean row's are made to.
    if (mean_row_.size() == 0) {
      mean_row_ = problem_.x.MultiplyTransposed(problem_.responses.weights);
    }
    const double shift = (mean_row_.transpose() * fit.coefficients).mean();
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
