#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/linalg/factorization.h"
#include "core/solve/absorption.h"
#include "core/solve/descent.h"
#include "core/solve/lasso_path.h"
#include "core/solve/least_squares.h"
#include "core/solve/problem.h"
#include "core/solve/row_access.h"
#include "core/solve/row_space.h"

namespace linserve {

// A problem's solution, with all outputs side by side. Its objective is their sum, and its measure
// their worst.
struct Fit : Solution {
  // The scores where every feature is zero.
  Vector at_origin;
  // Without a penalty, where the problem is not too wide: the dependences among the columns. For
  // least squares it also has the solution in which dependent columns are zero.
  std::optional<Factorization> basis;
  // Where classes are separated: the columns whose coefficients would grow without bound.
  std::vector<Index> unbounded;
  // Where levels were absorbed. A dependent column's coefficient is then zero, and the basis has no
  // null space.
  std::optional<Absorption> absorption;
};

// Solves one problem at one strength after another, each time building on earlier work.
class Fitter {
 public:
  // `problem` outlives this.
  explicit Fitter(const Problem& problem);
  // For rows in other processes, which `rows` reaches. The problem's design matrix then has no
  // rows, and its responses are a few made-up ones that give the same constant model.
  Fitter(const Problem& problem, std::unique_ptr<RowAccess> rows);

  // Coefficients and scores good enough to compare candidates by. Where conjugate gradients solve
  // least squares, they stop once the objective is within `slack` of its least.
  Solution Estimate(double lambda, double slack = 1e-5);

  // Estimates, or with `exactly` fits to the problem's tolerance, at no more than batch() lambdas.
  // It is quickest where each is a little below the last.
  std::vector<Fit> Along(std::span<const double> lambdas, bool exactly);
  size_t batch() const;

  // The fit to the problem's tolerance. Without a penalty it is the solution of least norm.
  Fit Solve(double lambda, const std::function<void(size_t, double)>& report = {});

  // Makes the next iterative fit start from these coefficients.
  void StartFrom(Coefficients coefficients) { last_ = std::move(coefficients); }

  // The least lambda at which the L1 term holds every coefficient at zero.
  double LambdaMax() const;

  // Under a ridge with many more features than rows: the fitter of a problem that gives the same
  // scores from no more features than rows. Otherwise this one.
  Fitter& Narrowest();

  const Problem& problem() const { return problem_; }
  const ConstantModel& constant() const { return constant_; }
  LeastSquares& least_squares() { return least_squares_; }
  RowAccess& rows() const { return *rows_; }

 private:
  Coefficients ConstantCoefficients() const;
  bool SolvesDirectly(bool penalised) const;
  Fit SolveDirectly(const Penalty& penalty);
  // Gives nothing once the passes spent on that would pass the direct solver's
  // cost.
  std::optional<Fit> SolveWithoutGram(const Penalty& penalty, double tolerance);
  Fit SolveInOrder(const Penalty& penalty) const;
  Fit Iterate(const Penalty& penalty, const std::vector<Index>& pinned, const Stopping& stopping);
  std::vector<Fit> FollowPaths(std::span<const double> lambdas, const Stopping& stopping,
                               LassoPath::Care care);
  // Solves the narrowest problem. Where that leaves this one short of the tolerance, it gives
  // nothing, and the next iterative fit starts from there.
  std::optional<Fit> SolveNarrowest(double lambda);
  // Calls solve(fit, its own stopping rule) for each column of the targets.
  void ForEachFit(const Stopping& stopping, absl::FunctionRef<void(Index, const Stopping&)> solve);
  Fit SideBySide(std::vector<Solution> solutions, bool has_l1);

  const Problem& problem_;
  std::unique_ptr<RowAccess> rows_;
  LeastSquares least_squares_;
  ConstantModel constant_;
  std::vector<LassoPath> paths_;  // one a fit
  Coefficients mean_row_;         // empty until it is needed
  std::unique_ptr<RowSpace> row_space_;
  std::unique_ptr<Fitter> narrower_;  // of the row space's problem
  bool tried_row_space_ = false;
  Index passes_without_gram_ = 0;
  // The last two estimates, from which the next iterative fit starts.
  Coefficients last_;
  Coefficients before_last_;
  double last_lambda_ = 0;
  double last_step_ = 0;  // in ln lambda
};

}  // namespace linserve
