#include "core/diagnose/covariance.h"

#include <algorithm>

#include "core/linalg/cholesky.h"

namespace linserve {

Covariance Covariance::Of(const Matrix& factor, const Matrix& origins) {
  const Index outputs = origins.rows();
  const Index width = factor.rows() / outputs;
  Coefficients whole(factor.rows() + outputs, factor.cols());
  for (Index k = 0; k < outputs; ++k) {
    whole.middleRows(k * (width + 1), width) = factor.middleRows(k * width, width);
    whole.row(k * (width + 1) + width) = origins.row(k);
  }
  return {std::move(whole), outputs};
}

std::optional<Covariance> Covariance::InverseInformation(const Design& design, const Fit& fit,
                                                         const Factorization& basis, Index which,
                                                         bool robust) {
  const Problem& problem = design.problem;
  RowAccess& rows = design.fitter.rows();
  if (!problem.softmax()) {
    // Huber's classical errors take the curvature to be the same in every row, as a square's is.
    const bool uniform = problem.family.quadratic() || (!problem.family.likelihood && !robust);
    if (uniform || fit.absorption) return Of(basis.inverse_factor, basis.origin_factor.transpose());
    const Factorization own = rows.FactorInformation(which, fit.coefficients.col(which));
    return Of(own.inverse_factor, own.origin_factor.transpose());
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
  const Matrix factor = cholesky.InverseFactor();
  Matrix origins(contrasts, factor.cols());
  for (Index k = 0; k < contrasts; ++k) {
    origins.row(k) =
        problem.x.origin().transpose().lazyProduct(factor.middleRows(k * width, width));
  }
  return Of(factor, origins);
}

Coefficients Covariance::FactorOf(Index output) const {
  const Index side = whole_.rows() / outputs_;
  return whole_.middleRows(output * side, side - 1);
}

Vector Covariance::Deviations(const Watch& watch) const {
  if (middle_.size() == 0) return deviation_ * whole_.rowwise().norm();
  constexpr Index kRun = 2048;
  const double rounding = 1e-9 * middle_.cwiseAbs().maxCoeff();
  Vector deviations(whole_.rows());
  for (Index first = 0; first < whole_.rows(); first += kRun) {
    const Matrix rows = whole_.middleRows(first, std::min(kRun, whole_.rows() - first));
    const Eigen::ArrayXd variances =
        Product(rows, middle_, watch).cwiseProduct(rows).rowwise().sum();
    deviations.segment(first, rows.rows()) =
        (variances < -rounding * rows.rowwise().squaredNorm().array())
            .select(NAN, variances.max(0).sqrt());
  }
  return deviation_ * deviations;
}

Matrix Covariance::Part(const std::vector<Index>& positions, const Watch& watch) const {
  const Matrix rows = deviation_ * whole_(positions, Eigen::all);
  return Product(middle_.size() == 0 ? rows : Product(rows, middle_, watch), rows.transpose(),
                 watch);
}

}  // namespace linserve
