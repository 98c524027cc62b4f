#include "core/solve/solver_memory.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/factorization.h"
#include "core/linalg/gram.h"
#include "core/linalg/parallel.h"
#include "core/solve/lasso_path.h"
#include "core/solve/row_space.h"
#include "core/solve/strategy.h"

// Sizes here count numbers. tests/core/fit_limits_test.cc holds them against measured peaks.
namespace linserve {
namespace {

// Forming a Gram matrix, and then factoring it. Where it is ill-conditioned, QR takes over.
double FactoringNumbers(const DesignMatrix& x, Index targets) {
  return std::max(GramNumbers(x, targets), std::pow(x.width(), 2) + ExactFactorNumbers(x, targets));
}

// What Newton's method or L-BFGS holds of the Hessian, where `running` fits share the threads.
double HessianNumbers(const Problem& problem, bool penalised, double running) {
  const DesignMatrix& x = problem.x;
  const double outputs = problem.outputs_per_fit();
  const double square = std::pow(x.width(), 2);
  const double forming = CallsAtOnce(outputs, running);
  // L-BFGS keeps its last factors while it makes new ones, and has no use for QR.
  if (penalised && problem.l1_share == 0 && RidgeUsesLbfgs(problem)) {
    return (2 * outputs + 1) * square + forming * GramNumbers(x);
  }
  const double blocks = (outputs - 1) * square + forming * FactoringNumbers(x, 0);
  if (!UsesJointHessian(problem, penalised)) return blocks;
  return std::max(blocks, outputs * outputs * square + GramNumbers(x));
}

// One of `running` such fits, while it iterates.
double IteratingNumbers(const Problem& problem, bool penalised, double rows, double running) {
  const DesignMatrix& x = problem.x;
  const double outputs = problem.outputs_per_fit();
  const bool hessian = UsesHessian(problem, penalised);
  const bool l1 = penalised && problem.l1_share > 0;
  // Scores and curvatures at two points, and a diagonal or a copy in floats. The method of
  // multipliers has more.
  double numbers = rows * (5 * outputs + (problem.family.smooth() ? 2 : 8));
  // The vectors of conjugate gradients, or the history of L-BFGS.
  const bool lbfgs = penalised && !l1 && RidgeUsesLbfgs(problem);
  numbers += (lbfgs ? 72 : 14) * x.width() * outputs + x.PassNumbers(problem.outputs_per_fit());
  if (problem.solver.kind == SolverKind::kSgd) {
    const double batch = std::min<double>(problem.solver.batch_size.value_or(32), rows);
    numbers += batch * (3 * (x.dense_width() + x.entries_per_row()) + 2 * outputs + 16);
  }
  if (l1 && LassoPath::Suits(problem)) return numbers + LassoPath::Numbers(problem);
  if (l1 && (problem.softmax() || !hessian)) {
    return numbers + 3 * rows * (x.dense_width() + x.entries_per_row()) + 8 * x.width();
  }
  const bool factors = hessian && problem.family.shape != LossShape::kPerceptron;
  return numbers + (factors ? HessianNumbers(problem, penalised, running) : 0);
}

}  // namespace

SolverMemory MemoryToSolve(const Problem& problem, bool penalised, double rows, double copies) {
  const DesignMatrix& x = problem.x;
  const double width = x.width();
  const double fits = problem.fits();
  const double coefficients = width * problem.outputs();
  const double scores = rows * problem.outputs();
  const bool hessian = UsesHessian(problem, penalised);
  const bool follows_path = penalised && LassoPath::Suits(problem);
  const double together = FitsTakeTurns(problem) ? 1 : CallsAtOnce(fits, copies);

  double kept = scores + 4 * coefficients;
  // Several fits' solutions are copied side by side.
  double running = together * IteratingNumbers(problem, penalised, rows, copies * together) +
                   (fits > 1 ? scores + 2 * coefficients : 0);
  if (follows_path) {
    // A batch of lambdas has its solutions, and the slopes and gradients that check them.
    const auto batch = static_cast<double>(LassoPath::Batch(problem));
    kept += (batch - 1) * scores + (fits == 1 ? LassoPath::KeptNumbers(problem) : 0);
    running += batch * (scores + 3 * coefficients);
  } else if (problem.family.quadratic() && hessian &&
             problem.solver.kind == SolverKind::kUnspecified) {
    kept += std::pow(width + fits, 2);
    const double direct = FactoringNumbers(x, problem.fits()) + 2 * scores + 6 * coefficients +
                          x.PassNumbers(problem.fits());
    running = PassesBeforeGram(problem) > 0 ? std::max(running, direct) : direct;
  } else if (penalised && RowSpace::Suits(problem)) {
    // Its features and the way back from them, and then a fit with as many features as rows.
    const double square = rows * rows;
    const double outputs = problem.outputs_per_fit();
    kept += 3 * square;
    running += together * ((2 * outputs + 4 * CallsAtOnce(outputs, copies * together)) * square +
                           72 * rows * outputs) +
               3 * rows * x.entries_per_row();
  }
  // The basis: its inverse factor and null space, which finding the least norm copies twice.
  if (!penalised && hessian) {
    kept += width * width;
    running = std::max(running, FactoringNumbers(x, 0));
  }
  if (const double orderings = problem.orderings.size(); orderings > 0) {
    running = std::max(running, 7 * rows + GramNumbers(x) + 2 * std::pow(width + orderings, 2));
  }
  return {.kept = sizeof(double) * kept, .running = sizeof(double) * running};
}

bool FitsTakeTurns(const Problem& problem) {
  constexpr double kLargeFitBytes = 1e8;
  return sizeof(double) * IteratingNumbers(problem, true, problem.x.rows(), 1) >= kLargeFitBytes;
}

bool SolvedInTurn(const Problem& problem) {
  return problem.x.rows() * problem.outputs() > 2'000'000;
}

}  // namespace linserve
