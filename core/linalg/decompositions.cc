#include "core/linalg/decompositions.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace linserve {

Spectrum SymmetricSpectrum(const Matrix& a) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(a);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

Matrix NearestCombination(Matrix a, const Matrix& b) {
  const Vector column_scales = a.cwiseAbs().colwise().maxCoeff().cwiseInverse();
  a *= column_scales.asDiagonal();
  // With the largest rows first and pivoted columns, QR is accurate however the rows are scaled,
  // and a row of zeros in A lets nothing of B through.
  const Vector sizes = a.cwiseAbs().rowwise().maxCoeff();
  std::vector<Index> order(a.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index i, Index j) { return sizes[i] > sizes[j]; });
  const Eigen::ColPivHouseholderQR<Matrix> qr(Matrix(a(order, Eigen::all)));
  const Matrix combination = qr.solve(Matrix(b(order, Eigen::all)));
  return column_scales.asDiagonal() * combination;
}

}  // namespace linserve
