#include "core/linalg/gram.h"

#include <algorithm>

#include "core/linalg/gram_kernel.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// The parts of a Gram matrix. The extra columns count as dense.
struct GramSum {
  Matrix dense;   // dense x dense, lower triangle
  Matrix mixed;   // dense x width, in the categorical and sparse columns
  Matrix sparse;  // width x width; each pair of columns is split between its two places
};

// `root` is the square root of the row's weight.
void AddEntries(Entries& entries, double* dense_row, double root, bool pairs, GramSum& sum) {
  const size_t count = entries.indices.size();
  for (double& value : entries.values) value *= root;
  kernels::Affine(dense_row, sum.mixed.rows(), root, 0, dense_row, dense_row);
  kernels::ScatterRows(entries.indices.data(), entries.values.data(), count, dense_row,
                       sum.mixed.rows(), sum.mixed.data());
  for (size_t a = 0; pairs && a < count; ++a) {
    double* column = &sum.sparse(0, entries.indices[a]);
    const double value = entries.values[a];
    for (size_t b = 0; b <= a; ++b) column[entries.indices[b]] += value * entries.values[b];
  }
}

// The pairs of levels, where there is no sparse block. Each pair of categories has a compact table
// of its own, which stays in cache.
void AddLevelPairs(const DesignMatrix& x, const Vector& weights, Index begin, Index end,
                   Matrix& pairs) {
  const auto& blocks = x.categorical();
  const uint32_t* rows = x.block_rows().data();
  ParallelFor(blocks.size(), [&](size_t a) {
    for (size_t b = 0; b <= a && !x.watch().Cancelled(); ++b) {
      // The first row and column take the rows that have no level.
      Matrix table = Matrix::Zero(blocks[b].width + 1, a == b ? 1 : blocks[a].width + 1);
      const int32_t* column_codes = blocks[a].codes.data();
      const int32_t* row_codes = blocks[b].codes.data();
      for (Index i = begin; i < end; ++i) {
        table(row_codes[rows[i]] + 1, a == b ? 0 : column_codes[rows[i]] + 1) += weights[i];
      }
      auto own = pairs.block(blocks[b].first, blocks[a].first, blocks[b].width, blocks[a].width);
      if (a == b) {
        own.diagonal() = table.bottomRows(own.rows());
      } else {
        own = table.bottomRightCorner(own.rows(), own.cols());
      }
    }
  });
}

GramSum SumRows(const DesignMatrix& x, const Vector& weights, const Matrix& extra, Index begin,
                Index end) {
  const Index dense = x.dense_width() + extra.cols();
  const bool has_sparse = x.dense_width() < x.width();
  const bool row_major = x.row_major() || has_sparse;
  GramSum sum{Matrix::Zero(dense, dense)};
  if (has_sparse) {
    sum.mixed.setZero(dense, x.width());
    sum.sparse.setZero(x.width(), x.width());
  }
  const Index height = row_major ? 128 : std::clamp<Index>(32768 / (dense + 1) / 128, 1, 4) * 128;
  const DenseTile storage(height, dense, row_major);
  const kernels::Strided<double> tile = storage.view();
  Entries entries;
  for (Index first = begin; first < end && !x.watch().Cancelled(); first += height) {
    const Index count = std::min(height, end - first);
    const Vector roots = weights.segment(first, count).cwiseSqrt();
    x.LoadDense(first, count, tile);
    for (Index j = 0; j < extra.cols(); ++j) {
      for (Index i = 0; i < count; ++i) tile(i, x.dense_width() + j) = extra(first + i, j);
    }
    kernels::AddLowerTriangle(tile, roots.data(), count, dense, View(sum.dense));
    for (Index i = 0; has_sparse && i < count; ++i) {
      entries.indices.clear();
      entries.values.clear();
      x.AppendSparseEntries(first + i, entries);
      AddEntries(entries, &tile(i, 0), roots[i], !x.sparse().empty(), sum);
    }
  }
  if (x.sparse().empty()) AddLevelPairs(x, weights, begin, end, sum.sparse);
  return sum;
}

// A second part keeps a second core busy. Further ones must be well worth their matrices.
size_t GramParts(const DesignMatrix& x, double size) {
  return std::max(std::min<size_t>(PartCount(GramCost(x), 4 * size * size), 2),
                  PartCount(GramCost(x), 8 * size * size));
}

}  // namespace

void MirrorLowerTriangle(Matrix& square) {
  constexpr Index kStrip = 16;  // columns, whose cache lines all stay loaded
  for (Index left = 0; left < square.rows(); left += kStrip) {
    for (Index i = left + 1; i < square.rows(); ++i) {
      for (Index j = left; j < std::min(left + kStrip, i); ++j) square(j, i) = square(i, j);
    }
  }
}

double GramCost(const DesignMatrix& x) {
  const double dense = x.dense_width();
  const double entries = x.entries_per_row();
  return x.rows() * (dense * dense / 2 + 4 * entries * dense + 8 * entries * entries);
}

double GramNumbers(const DesignMatrix& x, Index extra_columns) {
  const double size = x.width() + extra_columns;
  const double dense = x.dense_width() + extra_columns;
  const double sparse = dense < size ? size * size : 0;  // and as much for the pairs of levels
  return SumsAtOnce(GramParts(x, size)) * (dense * (size + 512) + 2 * sparse) + sparse;
}

Matrix Gram(const DesignMatrix& x, const Vector& weights, const Matrix& extra) {
  x.CountPass();
  const Index size = x.width() + extra.cols();
  GramSum sum = ParallelSum<GramSum>(
      0, x.rows(), GramParts(x, size),
      [&](Index begin, Index end) { return SumRows(x, weights, extra, begin, end); },
      [](GramSum& left, const GramSum& right) {
        left.dense += right.dense;
        left.mixed += right.mixed;
        left.sparse += right.sparse;
      });

  MirrorLowerTriangle(sum.dense);
  if (sum.sparse.size() == 0) return std::move(sum.dense);
  std::vector<Index> dense = x.dense_columns();
  for (Index j = x.width(); j < size; ++j) dense.push_back(j);
  Matrix gram = Matrix::Zero(size, size);
  gram.topLeftCorner(x.width(), x.width()) = sum.sparse + sum.sparse.transpose();
  gram.diagonal() /= 2;
  gram(dense, Eigen::seqN(0, x.width())) = sum.mixed;
  gram(Eigen::seqN(0, x.width()), dense) = sum.mixed.transpose();
  gram(dense, dense) = sum.dense;
  return gram;
}

}  // namespace linserve
