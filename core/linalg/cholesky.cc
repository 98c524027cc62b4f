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
    : watch_(&watch), lower_(std::move(a)), inverse_diagonal_(Vector::Zero(lower_.rows())) {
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

void Cholesky::SolveLower(Block b) const {
  constexpr Index kColumns = 8;  // of the factor, which serve all of b while they are in cache
  for (Index first = 0; first < size(); first += kColumns) {
    const Index end = std::min(size(), first + kColumns);
    for (auto column : b.colwise()) {
      for (Index j = first; j < end; ++j) {
        column[j] *= inverse_diagonal_[j];
        for (Index i = j + 1; i < end; ++i) column[i] -= lower_(i, j) * column[j];
      }
    }
    if (end == size()) break;
    const Matrix solved = -b.middleRows(first, end - first);
    kernels::MultiplyAdd(size() - end, b.cols(), end - first, View(lower_).From(end, first),
                         View(solved), View(b).From(end, 0));
  }
}

Vector Cholesky::Solve(Vector b) const {
  SolveLower(b);
  for (Index j = size() - 1; j >= 0; --j) {
    b[j] -= kernels::InnerProduct(&lower_(j, j) + 1, &b[j] + 1, size() - j - 1);
    b[j] *= inverse_diagonal_[j];
  }
  return b;
}

Matrix Cholesky::Lower() const {
  return lower_.topLeftCorner(size(), size()).triangularView<Eigen::Lower>();
}

void Cholesky::Append(Matrix columns) {
  const Index before = size();
  if (columns.rows() > lower_.rows()) {
    const Index room = columns.rows() + before / 8 + 16;
    lower_.conservativeResizeLike(Matrix::Zero(room, room));
  }
  SolveLower(columns);
  for (auto column : columns.colwise()) {
    const Index last = size();
    for (Index j = before; j < last; ++j) {
      const double known = kernels::InnerProduct(&columns(0, j - before), column.data(), j);
      column[j] = (column[j] - known) * inverse_diagonal_[j];
    }
    const double pivot = column[last] - column.head(last).squaredNorm();
    const bool clear = pivot > kLeastRelativePivot * column[last] && column[last] > 0;
    ill_conditioned_ = ill_conditioned_ || (!clear && column[last] > 0);
    column[last] = clear ? std::sqrt(pivot) : 0;
    inverse_diagonal_.conservativeResize(last + 1);
    inverse_diagonal_[last] = clear ? 1 / column[last] : 0;
  }
  lower_.block(before, 0, columns.cols(), size()) = columns.transpose();
}

// Givens rotations fold the removed column into the later ones, as each moves up and to the left.
void Cholesky::Remove(Index position) {
  const Index left = size() - 1;
  for (Index j = 0; j < position; ++j) {
    double* column = &lower_(0, j);
    std::copy(column + position + 1, column + left + 1, column + position);
  }
  Vector removed = lower_.col(position).head(size());
  for (Index j = position; j < left; ++j) {
    const auto from = lower_.col(j + 1).segment(j + 1, left - j);
    auto rest = removed.segment(j + 1, left - j);
    const double length = std::hypot(from[0], rest[0]);
    const double cosine = length > 0 ? from[0] / length : 1;
    const double sine = length > 0 ? rest[0] / length : 0;
    lower_.col(j).segment(j, left - j) = cosine * from + sine * rest;
    rest = cosine * rest - sine * from;
    inverse_diagonal_[j] = length > 0 ? 1 / length : 0;
  }
  inverse_diagonal_.conservativeResize(left);
}

Matrix Cholesky::InverseFactor() const {
  // From FL' = I: column j of F is (e_j - the earlier columns times row j of L) / L_jj.
  const Index size = this->size();
  Matrix factor = Matrix::Identity(size, size);
  constexpr Index kBand = 32;
  ParallelFor((size + kBand - 1) / kBand, *watch_, [&](size_t band) {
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
