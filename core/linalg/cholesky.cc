#include "core/linalg/cholesky.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// A pivot carries an error of several eps times its diagonal element, so this leaves it three or
// four good digits.
constexpr double kLeastRelativePivot = 1e-12;
constexpr Index kPanel = 48;

// Columns [first, first + count) -= the contribution of the columns [from, first), from row `first`
// down.
void UpdatePanel(Matrix& lower, Index from, Index first, Index count) {
  const Matrix factors = -lower.block(first, from, count, first - from).transpose();
  const Index rows = lower.rows() - first;
  constexpr Index kBand = 256;
  constexpr Index kDepth = 128;  // columns that stay in cache together
  ParallelFor(count == 1 ? 1 : (rows + kBand - 1) / kBand, [&](size_t band) {
    const Index top = first + static_cast<Index>(band) * kBand;
    const Index height = count == 1 ? rows : std::min(kBand, lower.rows() - top);
    for (Index l = from; l < first; l += kDepth) {
      kernels::MultiplyAdd(height, count, std::min(kDepth, first - l), View(lower).From(top, l),
                           View(factors).From(l - from, 0), View(lower).From(top, first));
    }
  });
}

}  // namespace

Cholesky::Cholesky(Matrix a, const std::vector<Index>& pinned, const Watch& watch)
    : lower_(std::move(a)), inverse_diagonal_(Vector::Zero(lower_.rows())) {
  const Index size = lower_.rows();
  Vector diagonal = lower_.diagonal();
  diagonal(pinned).setZero();
  for (Index first = 0; first < size && !watch.Cancelled(); first += kPanel) {
    const Index end = std::min(size, first + kPanel);
    UpdatePanel(lower_, 0, first, end - first);
    for (Index j = first; j < end; ++j) {
      UpdatePanel(lower_, first, j, 1);
      if (diagonal[j] > 0 && lower_(j, j) > kLeastRelativePivot * diagonal[j]) {
        inverse_diagonal_[j] = 1 / std::sqrt(lower_(j, j));
      } else if (diagonal[j] > 0) {
        ill_conditioned_ = true;
      }
      lower_.col(j).tail(size - j) *= inverse_diagonal_[j];
    }
  }
}

Vector Cholesky::Solve(Vector b) const {
  const Index size = b.size();
  for (Index j = 0; j < size; ++j) {
    b[j] *= inverse_diagonal_[j];
    b.tail(size - j - 1) -= b[j] * lower_.col(j).tail(size - j - 1);
  }
  for (Index j = size - 1; j >= 0; --j) {
    b[j] -= lower_.col(j).tail(size - j - 1).dot(b.tail(size - j - 1));
    b[j] *= inverse_diagonal_[j];
  }
  return b;
}

Matrix Cholesky::InverseFactor() const {
  // From FL' = I: column j of F is (e_j - the earlier columns times row j of L) / L_jj.
  const Index size = lower_.rows();
  Matrix factor = Matrix::Identity(size, size);
  constexpr Index kBand = 32;
  ParallelFor((size + kBand - 1) / kBand, [&](size_t band) {
    const Index top = static_cast<Index>(band) * kBand;
    Matrix rows = factor.middleRows(top, std::min(kBand, size - top));
    for (Index j = top; j < size; ++j) {
      rows.col(j) *= inverse_diagonal_[j];
      const Vector column = -rows.col(j);
      if (j + 1 == size) break;
      kernels::MultiplyAdd(rows.rows(), size - j - 1, 1, View(column),
                           View(lower_).From(j + 1, j).Transposed(), View(rows).From(0, j + 1));
    }
    factor.middleRows(top, rows.rows()) = rows;
  });
  return factor;
}

}  // namespace linserve
