#include "core/diagnose/covariance.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/linalg/cholesky.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// The sum of t t' for t = F's, where each s adds up the gradients of a run of rows. `order` lists
// the rows, and `starts` the runs in it. Multiplying by F first keeps the digits that the squares
// of ill-conditioned columns would lose.
Matrix SumOfOuterProducts(const DesignMatrix& x, const Matrix& gradients, const Matrix& factor,
                          const std::vector<uint32_t>& order, const std::vector<size_t>& starts) {
  constexpr size_t kBatch = 128;
  const Index rank = factor.cols();
  const Matrix transposed = factor.transpose();
  const auto sum_runs = [&](size_t begin, size_t end) {
    Matrix sum = Matrix::Zero(rank, rank);
    Entries row;
    for (size_t first = begin; first < end && !x.watch().Cancelled(); first += kBatch) {
      Matrix batch = Matrix::Zero(factor.rows(), static_cast<Index>(std::min(kBatch, end - first)));
      for (Index run = 0; run < batch.cols(); ++run) {
        for (size_t at = starts[first + run]; at < starts[first + run + 1]; ++at) {
          x.LoadRow(order[at], row);
          for (Index k = 0; k < gradients.cols(); ++k) {
            for (size_t e = 0; e < row.indices.size(); ++e) {
              batch(k * x.width() + row.indices[e], run) += gradients(order[at], k) * row.values[e];
            }
          }
        }
      }
      const Matrix whitened = Product(transposed, batch);
      sum += Product(whitened, whitened.transpose());
    }
    return sum;
  };
  const size_t runs = starts.size() - 1;
  return ParallelSum<Matrix>(0, runs, PartCount(2.0 * runs * factor.size(), 1.0 * rank * rank),
                             sum_runs, [](Matrix& left, const Matrix& right) { left += right; });
}

}  // namespace

Covariance::Covariance(Matrix factor, const Matrix& origins) : factor_(std::move(factor)) {
  const Index outputs = origins.rows();
  const Index width = factor_.rows() / outputs;
  whole_.resize(factor_.rows() + outputs, factor_.cols());
  for (Index k = 0; k < outputs; ++k) {
    whole_.middleRows(k * (width + 1), width + 1) << factor_.middleRows(k * width, width),
        origins.row(k);
  }
}

std::optional<Covariance> Covariance::InverseInformation(const Design& design, const Fit& fit,
                                                         const Factorization& basis, Index which,
                                                         bool robust) {
  const Problem& problem = design.problem;
  RowAccess& rows = design.fitter.rows();
  if (!problem.softmax()) {
    // Huber's classical errors take the curvature to be the same in every row, as a square's is.
    const bool uniform = problem.family.quadratic() || (!problem.family.likelihood && !robust);
    const Factorization own =
        uniform ? basis : rows.FactorInformation(which, fit.coefficients.col(which));
    return Covariance(own.inverse_factor, own.origin_factor.transpose());
  }
  const Index width = problem.x.width();
  const Index contrasts = problem.softmax_classes - 1;
  std::vector<Index> pinned;
  for (Index k = 0; k < contrasts; ++k) {
    for (const Index j : basis.dependent) pinned.push_back(k * width + j);
  }
  const Cholesky cholesky(
      rows.JointHessian(fit.coefficients).bottomRightCorner(contrasts * width, contrasts * width),
      pinned, problem.x.watch());
  if (cholesky.ill_conditioned()) return std::nullopt;
  Matrix factor = cholesky.InverseFactor();
  Matrix origins(contrasts, factor.cols());
  for (Index k = 0; k < contrasts; ++k) {
    origins.row(k) =
        problem.x.origin().transpose().lazyProduct(factor.middleRows(k * width, width));
  }
  return Covariance(std::move(factor), origins);
}

// c x'A^-1 x, for a row of expected curvature c.
Vector Covariance::Leverages(const Design& design, const Point& point) const {
  Vector leverages = point.curvature;
  design.problem.family.ExpectCurvature(design.problem.responses, point.scores, leverages);
  const auto scale = [&](Index first, const Block& whitened) {
    leverages.segment(first, whitened.rows()).array() *= whitened.rowwise().squaredNorm().array();
    return 0.0;
  };
  design.problem.x.Pass(factor_, scale, nullptr);
  return leverages;
}

void Covariance::MakeRobust(const Job& job, const Design& design, const Fit& fit, Index which) {
  const Problem& problem = design.problem;
  const TrainingData& data = job.data;
  const Index outputs = problem.outputs_per_fit();
  Point point{.scores = fit.scores.middleCols(which * outputs, outputs)};
  Matrix gradients = point.scores;
  point.curvature.resizeLike(gradients);
  problem.responses.AddOffsets(0, gradients);
  problem.family.loss().Evaluate(problem.responses.targets.col(which).data(),
                                 problem.responses.weights.data(), gradients, point.curvature);

  // A row of frequency w is w rows, each with a w-th of its gradient and of its leverage.
  Eigen::ArrayXd copies = data.responses.weights(std::span(data.active));
  if (job.spec().inference.weights_are == WeightMeaning::kPrecision) copies.setOnes();
  if (data.clusters.empty()) gradients.array().colwise() *= copies.rsqrt();
  if (job.spec().inference.errors == StandardErrors::kHc3) {
    // The fit passes through a row of leverage 1, whose residual says nothing.
    const Eigen::ArrayXd room = 1 - Leverages(design, point).array() / copies;
    gradients.array().colwise() *= (room > 1e-10).select(room.inverse(), 0);
  }

  std::vector<uint32_t> order(data.active.size());
  std::iota(order.begin(), order.end(), 0);
  const auto cluster = [&](uint32_t i) {
    return data.clusters.empty() ? i : data.clusters[data.active[i]];
  };
  if (!data.clusters.empty()) std::ranges::stable_sort(order, {}, cluster);
  std::vector<size_t> starts = {0};
  for (size_t at = 1; at <= order.size(); ++at) {
    if (at == order.size() || cluster(order[at]) != cluster(order[at - 1])) starts.push_back(at);
  }
  middle_ = SumOfOuterProducts(problem.x, gradients.rightCols(factor_.rows() / problem.x.width()),
                               factor_, order, starts);
}

Vector Covariance::Deviations(const Watch& watch) const {
  if (middle_.size() == 0) return deviation_ * whole_.rowwise().norm();
  return deviation_ * Product(whole_, middle_, watch)
                          .cwiseProduct(whole_)
                          .rowwise()
                          .sum()
                          .cwiseMax(0)
                          .cwiseSqrt();
}

Matrix Covariance::Part(const std::vector<Index>& positions, const Watch& watch) const {
  const Matrix rows = deviation_ * whole_(positions, Eigen::all);
  return Product(middle_.size() == 0 ? rows : Product(rows, middle_, watch), rows.transpose(),
                 watch);
}

}  // namespace linserve
