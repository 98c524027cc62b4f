#include "core/solve/preconditioner.h"

#include <cmath>
#include <memory>
#include <random>
#include <utility>

#include "core/linalg/cholesky.h"
#include "core/linalg/gram.h"
#include "core/linalg/level_kernels.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

using BlockSolver = std::function<Vector(const Vector&)>;

Coefficients CenteredIf(bool coupled, Coefficients step) {
  if (coupled) step.colwise() -= Vector(step.rowwise().mean());
  return step;
}

BlockSolver SolverFor(Cholesky factor) {
  return [factor = std::move(factor)](const Vector& r) { return factor.Solve(r); };
}

// Builds the solver of each of `outputs` with build(output).
template <typename Build>
Preconditioner ByOutput(const Objective& objective, Index outputs, const Build& build) {
  std::vector<BlockSolver> blocks(outputs);
  ParallelFor(blocks.size(), [&](size_t k) { blocks[k] = build(static_cast<Index>(k)); });
  return {[blocks = std::move(blocks), coupled = objective.coupled](const Coefficients& r) {
    Coefficients step(r.rows(), r.cols());
    ParallelFor(blocks.size(), [&](size_t k) { step.col(k) = blocks[k](r.col(k)); });
    return CenteredIf(coupled, std::move(step));
  }};
}

// How much each row adds to X'DX, beside what all rows add in the same columns: roughly its
// leverage. A row with a rare level counts for more.
Vector Importances(const DesignMatrix& x, const Vector& curvature) {
  if (x.categorical().empty()) return curvature;
  constexpr Index kRun = 1024;
  const auto rows_from = [&](Index first, Index end) {
    return std::span(x.block_rows()).subspan(first, std::min(kRun, end - first));
  };
  const Vector sums = ParallelSum<Vector>(
      0, x.rows(), PartCount(x.ProductCost(), x.width()),
      [&](Index begin, Index end) {
        Vector own = Vector::Zero(x.width());
        for (Index first = begin; first < end; first += kRun)
          kernels::LevelSums(x, rows_from(first, end), &curvature[first], 1, own.data());
        return own;
      },
      [](Vector& left, const Vector& right) { left += right; });
  const Vector inverses = sums.cwiseMax(1e-300).cwiseInverse();
  const double of_dense = x.dense_width() / std::max(curvature.sum(), 1e-300);
  Vector importances(x.rows());
  ParallelFor((x.rows() + kRun - 1) / kRun, [&](size_t run) {
    const Index first = static_cast<Index>(run) * kRun;
    const std::span<const uint32_t> rows = rows_from(first, x.rows());
    auto own = importances.segment(first, std::ssize(rows)).setConstant(of_dense);
    kernels::LevelScores(x, rows, inverses.data(), 1, own.data());
    own.array() *= curvature.segment(first, own.size()).array();
  });
  return importances;
}

}  // namespace

// A row is drawn with probability p = min(1, importance / unit) and then weighs d / p, which leaves
// the expectation right.
Matrix SampledGram(const DesignMatrix& x, const Vector& curvature, Index sample_size) {
  const Vector importances = Importances(x, curvature);
  const double unit = importances.sum() / static_cast<double>(sample_size);
  std::vector<uint32_t> rows;
  std::vector<double> weights;
  // One draw from each stretch of total importance `unit`, at a random place so that no period in
  // the rows can hide. The seed is fixed: a fit is repeatable.
  std::mt19937_64 random;
  const auto fraction = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  double stretch = 0;
  double next = fraction() * unit;
  double passed = 0;
  for (Index i = 0; i < x.rows(); ++i) {
    double weight = 0;
    if (importances[i] >= unit) {
      weight = curvature[i];
    } else {
      for (passed += importances[i]; passed > next; next = (++stretch + fraction()) * unit) {
        weight += unit * (curvature[i] / importances[i]);
      }
    }
    if (weight == 0) continue;
    rows.push_back(x.block_rows()[i]);
    weights.push_back(weight);
  }
  const Eigen::Map<const Vector> sample_weights(weights.data(), static_cast<Index>(weights.size()));
  return Gram(x.Sample(std::move(rows)), sample_weights);
}

Preconditioner DiagonalPreconditioner(const Objective& objective, const Point& point) {
  DiagonalSums sums = objective.HessianDiagonal(point);
  Coefficients diagonal = std::move(sums.squares);
  Coefficients means;
  if (sums.firsts.size() > 0) {
    // Centring takes away the coupling of every uncentred column with the intercept.
    const Eigen::RowVectorXd totals = diagonal.bottomRows(1).cwiseMax(1e-300);
    means = sums.firsts * totals.cwiseInverse().asDiagonal();
    means.bottomRows(1).setZero();
    diagonal = (diagonal - means.cwiseAbs2() * totals.asDiagonal()).cwiseMax(1e-8 * diagonal);
  }
  diagonal.colwise() += objective.penalty.l2;
  Coefficients inverse = (diagonal.array() > 1e-300).select(diagonal.cwiseInverse(), 0);
  return {[inverse = std::move(inverse), means = std::move(means),
           coupled = objective.coupled](const Coefficients& r) {
    if (means.size() == 0) return CenteredIf(coupled, inverse.cwiseProduct(r));
    const Index last = r.rows() - 1;
    Coefficients step(r.rows(), r.cols());
    Eigen::RowVectorXd shift = Eigen::RowVectorXd::Zero(r.cols());
    if (r.cols() == 1) {
      step = inverse.cwiseProduct(r - means * r(last, 0));
      shift[0] = Dot(means, step);
    } else {
      for (Index j = 0; j <= last; ++j) {
        step.row(j) =
            inverse.row(j).cwiseProduct(r.row(j) - means.row(j).cwiseProduct(r.row(last)));
        shift += means.row(j).cwiseProduct(step.row(j));
      }
    }
    step.row(last) -= shift;
    return CenteredIf(coupled, std::move(step));
  }};
}

Preconditioner BlockPreconditioner(const Objective& objective, const Point& point,
                                   const std::vector<Index>& pinned) {
  std::vector<Matrix> hessians = objective.HessianBlocks(point);
  Preconditioner result =
      ByOutput(objective, point.coefficients.cols(), [&](Index k) -> BlockSolver {
        hessians[k].diagonal() += objective.penalty.l2;
        Cholesky factor(std::move(hessians[k]), pinned, objective.watch);
        if (!factor.ill_conditioned()) return SolverFor(std::move(factor));
        return [f = objective.ExactInverseFactor(point, k)](const Vector& r) -> Vector {
          return f * (f.transpose() * r);
        };
      });
  result.exact = !objective.coupled;
  return result;
}

Preconditioner SampledPreconditioner(const LocalObjective& objective, const Point& point,
                                     Index sample_size) {
  const DesignMatrix& x = objective.x;
  const auto gram = [&](const Vector& curvature) {
    return sample_size < x.rows() ? SampledGram(x, curvature, sample_size) : Gram(x, curvature);
  };
  // With an intercept alone every row has the same scores, so one matrix serves all the classes.
  Matrix shared;
  if (objective.coupled && point.coefficients.topRows(x.features()).isZero(0)) {
    shared = gram(objective.responses.weights);
  }
  const Matrix curvatures = objective.DiagonalCurvature(point);
  return ByOutput(objective, curvatures.cols(), [&](Index k) {
    const Vector curvature = curvatures.col(k);
    Matrix hessian = shared.size() > 0 ? Matrix(curvature.sum() * shared) : gram(curvature);
    hessian.diagonal() += objective.penalty.l2;
    // No column may be left out, or the solver would take its gradient for zero.
    hessian.diagonal() *= 1 + 1e-11;
    return SolverFor(Cholesky(std::move(hessian), {}, x.watch()));
  });
}

std::optional<Preconditioner> JointPreconditioner(const Objective& objective, const Point& point,
                                                  const std::vector<Index>& pinned) {
  const Index width = point.coefficients.rows();
  const Index classes = point.coefficients.cols();
  Matrix hessian = objective.JointHessian(point);
  const auto block = [&](Index k, Index l) {
    return hessian.block(k * width, l * width, width, width);
  };
  // Moving all classes alike changes nothing. Curvature added in those directions makes the matrix
  // regular, and leaves the solution for a centred r as it was.
  const Vector common = hessian.diagonal().reshaped(width, classes).rowwise().mean() / classes;
  std::vector<Index> all_pinned;
  for (Index k = 0; k < classes; ++k) {
    for (Index l = 0; l <= k; ++l) block(k, l).diagonal() += common;
    block(k, k).diagonal() += objective.penalty.l2;
    for (const Index j : pinned) all_pinned.push_back(k * width + j);
  }
  Cholesky factor(std::move(hessian), all_pinned, objective.watch);
  if (factor.ill_conditioned()) return std::nullopt;
  const auto solve = [factor = std::move(factor)](const Coefficients& r) {
    return CenteredIf(true, factor.Solve(r.reshaped()).reshaped(r.rows(), r.cols()));
  };
  return Preconditioner{solve, true};
}

}  // namespace linserve
