#include "core/solve/absorbed_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/linalg/cholesky.h"
#include "core/linalg/parallel.h"
#include "core/solve/level_solver.h"

namespace linserve {
namespace {

// Of a column's sum of squares. What the levels leave of it is then right to nine digits.
constexpr double kProjectionError = 1e-18;
// A column that keeps less than this share of its squares keeps only rounding and that error.
constexpr double kLeastUnexplained = 1e-13;
// What a level without counts is expected to have in all.
constexpr double kNoCounts = 1e-10;

class AbsorbingNewton {
 public:
  AbsorbingNewton(const Problem& problem, const Absorption& absorption)
      : problem_(problem), x_(problem.x), absorption_(absorption) {
    for (Index j = 0; j < x_.features(); ++j) {
      if (!absorption.Covers(j)) others_.push_back(j);
    }
    projection_.setZero(x_.width(), count() + 1);
    for (Index c = 0; c < count(); ++c) projection_(others_[c], c) = 1;
  }

  Fit Run(double constant, const std::function<void(size_t, double)>& report) && {
    fit_.solver = "Newton with absorbed levels";
    fit_.coefficients.setZero(x_.width(), 1);
    fit_.coefficients(x_.features(), 0) = constant;
    fit_.scores.setConstant(x_.rows(), 1, constant);
    if (!quadratic()) StartFromLevelRates();
    Descend(report);
    CenterEffects();
    for (auto removal = absorption_.removals.rbegin(); removal != absorption_.removals.rend();
         ++removal) {
      FitLevels(absorption_.factors[removal->factor].levels, removal->rows);
    }
    fit_.scores = x_.Multiply(fit_.coefficients);
    fit_.at_origin = fit_.coefficients.transpose() * x_.origin();
    SetBasis();
    return std::move(fit_);
  }

 private:
  Index count() const { return std::ssize(others_); }
  bool quadratic() const { return problem_.family.quadratic(); }

  // Gives each level of these rows the change of effect that fits them best.
  void FitLevels(const Category& category, const std::vector<uint32_t>& rows) {
    const DesignMatrix x = x_.SampleAt(rows);
    const Responses own = problem_.responses.Rows(rows);
    Matrix scores = x.Multiply(fit_.coefficients);
    own.AddOffsets(0, scores);
    std::vector<Eigen::Array3d> sums(category.width, Eigen::Array3d::Zero());
    for (Index i = 0; i < x.rows(); ++i) {
      const double fitted = quadratic() ? scores(i, 0) : std::exp(scores(i, 0));
      sums[category.codes[x.block_rows()[i]]] +=
          own.weights[i] * Eigen::Array3d(1, own.targets(i, 0), fitted);
    }
    for (Index level = 0; level < std::ssize(sums); ++level) {
      const Eigen::Array3d& sum = sums[level];
      if (sum[0] == 0) continue;
      fit_.coefficients(category.first + level, 0) +=
          quadratic() ? (sum[1] - sum[2]) / sum[0]
                      : std::log(sum[1] > 0 ? sum[1] / sum[2] : kNoCounts);
    }
  }

  // Newton's step would overshoot a level whose rate is far above the constant.
  void StartFromLevelRates() {
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < absorption_.kept.size(); ++row) {
      if (absorption_.kept[row]) rows.push_back(row);
    }
    for (const Absorption::Factor& factor : absorption_.factors) FitLevels(factor.levels, rows);
    fit_.scores = x_.Multiply(fit_.coefficients);
  }

  // Sets the weights and the working residuals at these scores, and returns the kept rows' loss.
  double Linearize() {
    const Responses& responses = problem_.responses;
    residuals_ = fit_.scores;
    responses.AddOffsets(0, residuals_);
    weights_.resize(x_.rows());
    constexpr Index kRun = 1024;
    const auto sum_part = [&](Index begin, Index end) {
      double sum = 0;
      for (Index first = begin; first < end; first += kRun) {
        Vector own = responses.weights.segment(first, std::min(kRun, end - first));
        for (Index i = 0; i < own.size(); ++i) own[i] *= absorption_.kept[first + i];
        auto gradient = residuals_.segment(first, own.size());
        auto curvature = weights_.segment(first, own.size());
        sum += problem_.family.loss().Evaluate(&responses.targets(first, 0), own.data(), gradient,
                                               curvature);
        gradient = (curvature.array() > 0).select(-gradient.array() / curvature.array(), 0);
      }
      return sum;
    };
    return ParallelSum<double>(0, x_.rows(), PartCount(30.0 * x_.rows(), 0), sum_part,
                               [](double& left, double right) { left += right; });
  }

  // Makes X times `projection_` the part of each other column that the levels leave, and its last
  // column what takes the levels' part off the residuals. Returns the weighted products of those.
  Matrix Project(LevelSolver& solver, const Eigen::ArrayXd& squares) {
    solver.SetWeights(weights_);
    projection_.col(count()).setZero();
    Coefficients sums;
    const auto weigh = [&](Index first, Block columns) {
      columns.col(count()) = residuals_.segment(first, columns.rows());
      columns.array().colwise() *= weights_.segment(first, columns.rows()).array();
      return 0.0;
    };
    x_.Pass(projection_, weigh, &sums);
    projected_ = solver.Solve(sums, kProjectionError * squares);
    for (const Absorption::Factor& factor : absorption_.factors) {
      const Category& levels = factor.levels;
      projection_.middleRows(levels.first, levels.width) -=
          sums.middleRows(levels.first, levels.width);
    }
    sums.resize(0, 0);
    return x_.Summarize(projection_, count() + 1, count() + 1, [&](Index first, Block columns) {
      columns.col(count()) += residuals_.segment(first, columns.rows());
      const Matrix weighted = weights_.segment(first, columns.rows()).asDiagonal() * columns;
      Matrix products = Matrix::Zero(columns.cols(), columns.cols());
      kernels::MultiplyAdd(columns.cols(), columns.cols(), columns.rows(),
                           View(columns).Transposed(), View(weighted), View(products));
      return products;
    });
  }

  // The first level of each other category is its reference.
  std::vector<Index> PinnedColumns(const Matrix& products, const Eigen::ArrayXd& squares) const {
    std::vector<Index> pinned;
    for (Index c = 0; c < count(); ++c) {
      if (products(c, c) <= kLeastUnexplained * squares[c] ||
          std::ranges::count(x_.categorical(), others_[c], &Category::first) > 0) {
        pinned.push_back(c);
      }
    }
    return pinned;
  }

  void Descend(const std::function<void(size_t, double)>& report) {
    constexpr int kMostHalvings = 30;
    LevelSolver solver(x_, absorption_.factors);
    fit_.objective = Linearize();
    Vector change = Vector::Zero(count());
    const size_t most = problem_.solver.max_iterations.value_or(100);
    while (!fit_.converged && fit_.iterations++ < most && !x_.watch().Cancelled()) {
      Eigen::ArrayXd squares(count() + 1);
      squares << x_.MultiplyTransposed(weights_, /*squared=*/true)(others_, 0),
          weights_.dot(residuals_.cwiseAbs2());
      const Matrix products = Project(solver, squares);
      const Cholesky cholesky(products.topLeftCorner(count(), count()),
                              PinnedColumns(products, squares), x_.watch());
      inverse_factor_ = cholesky.InverseFactor();
      const Vector slopes = cholesky.Solve(products.col(count()).head(count()));
      // A column that separates the zeros is pinned once their weights vanish, and keeps its last
      // step.
      change = (inverse_factor_.diagonal().array() != 0).select(slopes, change);
      const Coefficients step =
          projection_.leftCols(count()).lazyProduct(slopes) - projection_.col(count());
      const Vector moves = x_.Multiply(step);
      // Newton's decrement, as a share of the objective or, for an exact fit, of the total weight.
      fit_.measure = quadratic() ? 0
                                 : weights_.dot(moves.cwiseAbs2()) /
                                       std::max(squares[count()], 1e-6 * weights_.sum());
      const double before = fit_.objective;
      for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
        const double length = halvings == 0 ? 1 : -std::ldexp(1.0, -halvings);
        fit_.coefficients += length * step;
        fit_.scores += length * moves;
        fit_.objective = Linearize();
        if (quadratic() || fit_.objective <= before + 1e-12 * squares[count()] ||
            x_.watch().Cancelled())
          break;
      }
      if (report) report(fit_.iterations, fit_.measure);
      // The errors use this step's weights, which are right to about the root of the measure.
      fit_.converged = fit_.measure <= 1e-6 * problem_.solver.tolerance.value_or(0);
    }
    for (Index c = 0; c < count() && fit_.converged && !quadratic(); ++c) {
      // Near a finite optimum steps vanish. Towards a rate of zero, each takes 1 off the score.
      if (std::abs(change[c]) > 0.01) fit_.unbounded.push_back(others_[c]);
    }
    fit_.iterations = std::min(fit_.iterations, most);
    if (!projected_) fit_.measure = 1;
    fit_.converged = fit_.converged && projected_ && fit_.unbounded.empty();
    weights_.resize(0);
    residuals_.resize(0);
  }

  // So a level that training never saw gets the mean effect.
  void CenterEffects() {
    Vector kept = problem_.responses.weights;
    for (Index row = 0; row < kept.size(); ++row) kept[row] *= absorption_.kept[row];
    const Coefficients shares = x_.MultiplyTransposed(kept) / kept.sum();
    for (const Absorption::Factor& factor : absorption_.factors) {
      auto effects = fit_.coefficients.col(0).segment(factor.levels.first, factor.levels.width);
      const auto own = shares.col(0).segment(factor.levels.first, factor.levels.width);
      const double mean = effects.dot(own);
      effects = (own.array() > 0).select(effects.array() - mean, 0);
      fit_.coefficients(x_.features(), 0) += mean;
    }
  }

  void SetBasis() {
    Factorization& basis = fit_.basis.emplace();
    for (Index c = 0; c < count(); ++c) {
      if (inverse_factor_(c, c) == 0 && std::ranges::count(fit_.unbounded, others_[c]) == 0)
        basis.dependent.push_back(others_[c]);
    }
    basis.inverse_factor.setZero(x_.width(), count());
    for (Index first = 0; first < x_.width(); first += 1024) {
      const Index rows = std::min<Index>(1024, x_.width() - first);
      basis.inverse_factor.middleRows(first, rows) =
          Product(Matrix(projection_.block(first, 0, rows, count())), inverse_factor_, x_.watch());
    }
    basis.origin_factor.setZero(count());
    basis.minimum = Vector::Constant(1, 2 * fit_.objective);
  }

  const Problem& problem_;
  const DesignMatrix& x_;
  const Absorption& absorption_;
  std::vector<Index> others_;  // the features that are not absorbed
  Coefficients projection_;
  bool projected_ = true;
  Vector weights_;
  Vector residuals_;
  Matrix inverse_factor_;  // of the projected columns' products
  Fit fit_;
};

}  // namespace

Fit FitAbsorbing(const Problem& problem, Absorption absorption, double constant,
                 const std::function<void(size_t, double)>& report) {
  Fit fit = AbsorbingNewton(problem, absorption).Run(constant, report);
  fit.absorption = std::move(absorption);
  return fit;
}

// A row has its score, weight, residual and move. Each factor gives it a cell, with a weight and up
// to three links of a Laplacian.
double BytesToAbsorb(const DesignMatrix& x, Index others, size_t factors) {
  const double columns = others + 1.0;
  return x.rows() * (48.0 + 64.0 * (factors - 1)) +
         sizeof(double) *
             (x.width() * (4 * columns + 8) + x.PassNumbers(others + 1) + 8 * columns * columns);
}

}  // namespace linserve
