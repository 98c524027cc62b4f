#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/base/buffer.h"
#include "core/linalg/feature_block.h"
#include "core/linalg/kernels.h"
#include "core/linalg/matrix.h"
#include "core/linalg/watch.h"

namespace linserve {

// The non-zero entries of a row or a column.
struct Entries {
  std::vector<uint32_t> indices;
  std::vector<double> values;
};

// X: chosen rows of dense, categorical and sparse blocks side by side, then a column of ones if
// there is an intercept. It is a cheap view. Dense features are centred and scaled as they are
// read, and the others are never made dense. Products do not depend on the number of threads.
class DesignMatrix {
 public:
  // A block and its first column. Dense blocks also have a place among the dense columns.
  template <typename T>
  struct Placed : T {
    Index first = 0;
    Index first_dense = 0;
  };

  // `rows` are rows of the blocks, ascending. `watch` outlives this and its copies.
  DesignMatrix(const std::vector<FeatureBlock>& blocks, Buffer<uint32_t> rows, bool intercept,
               Watch& watch);

  // The same columns over other rows of the blocks.
  DesignMatrix WithRows(Buffer<uint32_t> rows) const;
  // The same, for a sample so small that reading it does not count as a pass.
  DesignMatrix Sample(Buffer<uint32_t> rows) const;
  // A sample of this matrix's own rows, whose positions ascend.
  DesignMatrix SampleAt(std::span<const uint32_t> positions) const;
  // Other columns for as many rows, which are all that `blocks` have, and the same intercept.
  DesignMatrix WithBlocks(const std::vector<FeatureBlock>& blocks) const;
  // Columns (x - center) * scale, from a matrix not yet scaled. Scales are powers of two, so that
  // only the subtraction rounds. Only dense columns may have a centre, and levels keep scale 1.
  DesignMatrix Scaled(const Vector& centers, const Vector& scales) const;

  Index rows() const { return static_cast<Index>(rows_.size()); }
  Index width() const { return origin_.size(); }
  Index features() const { return width() - (intercept_ ? 1 : 0); }
  bool intercept() const { return intercept_; }
  const Buffer<uint32_t>& block_rows() const { return rows_; }
  const Watch& watch() const { return *watch_; }
  void CountPass() const {
    if (!sample_) watch_->CountPass();
  }
  const Vector& scales() const { return scales_; }
  // The row that features of zero would give.
  const Vector& origin() const { return origin_; }

  const std::vector<Placed<DenseBlock>>& dense() const { return dense_; }
  const std::vector<Placed<CategoricalBlock>>& categorical() const { return categorical_; }
  const std::vector<Placed<SparseBlock>>& sparse() const { return sparse_; }
  // The column of each dense feature, and of the intercept.
  const std::vector<Index>& dense_columns() const { return dense_columns_; }
  Index dense_width() const { return static_cast<Index>(dense_columns_.size()); }
  // The mean number of categorical and sparse entries in a row.
  double entries_per_row() const { return entries_per_row_; }
  // The time of XW for one output, in dense multiplications.
  double ProductCost() const;
  // The most numbers that a pass holds beside its arguments, for this many outputs.
  double PassNumbers(Index outputs) const;

  // Gets the scores of the rows from `first` on, and returns their part of a sum. It may overwrite
  // the scores with R. It runs on many threads at once.
  using RowFunction = absl::FunctionRef<double(Index first, Block scores)>;

  // One fused pass: XW, `function` and X'R over each block of rows while it is in cache. Returns
  // the sum, and puts X'R in `gradient` unless that is null.
  double Pass(const Coefficients& coefficients, RowFunction function, Coefficients* gradient) const;
  // One pass that sums what `function` makes of each block of XW: a rows x columns matrix.
  Matrix Summarize(const Coefficients& coefficients, Index rows, Index columns,
                   absl::FunctionRef<Matrix(Index first, Block scores)> function) const;
  // XW.
  Matrix Multiply(const Coefficients& coefficients) const;
  // X'R, or with `squared` the same for X's elements squared.
  Coefficients MultiplyTransposed(const ConstBlock& r, bool squared = false) const;

  // Writes `count` rows of the dense columns from row `first` on. One stride of `tile` is 1.
  void LoadDense(Index first, Index count, kernels::Strided<double> tile) const {
    LoadPanel(first, count, 0, dense_width(), tile);
  }
  // The same for the dense columns from `left` on and before `right`.
  void LoadPanel(Index first, Index count, Index left, Index right,
                 kernels::Strided<double> tile) const;
  // Copies of some features, which ascend. The result has the same rows and intercept, and its
  // dense features come first: `features` is put in that order.
  DesignMatrix Features(std::vector<Index>& features) const;
  // Writes all rows of some dense features, which ascend, as the columns of `out`.
  void LoadFeatures(std::span<const Index> features, Block out) const;
  // The dense features, if each lies in one stretch of doubles and so needs no loading. Else none.
  std::vector<kernels::Column> ColumnsInPlace() const;
  // Whether most dense values are stored row after row, so that such a tile loads faster.
  bool row_major() const { return row_major_; }
  // Appends a row's categorical and sparse entries.
  void AppendSparseEntries(Index row, Entries& entries) const;
  // For a reader that takes these rows in turn and is at the first: asks the processor for the
  // entries of one that comes soon.
  void PrefetchRows(std::span<const uint32_t> coming) const;
  // Replaces `entries` with a whole row.
  void LoadRow(Index row, Entries& entries) const;
  // Writes a whole row to twice the working precision.
  void LoadPreciseRow(Index row, kernels::Precise out) const;

 private:
  std::vector<Placed<DenseBlock>> dense_;
  std::vector<Placed<CategoricalBlock>> categorical_;
  std::vector<Placed<SparseBlock>> sparse_;
  std::vector<Index> dense_columns_;
  Buffer<uint32_t> rows_;
  Vector scales_;
  Vector origin_;
  double entries_per_row_ = 0;
  bool intercept_;
  bool row_major_ = false;
  bool sample_ = false;
  Watch* watch_;
};

// Room for some rows of a design's dense columns, small enough to stay in cache.
class DenseTile {
 public:
  DenseTile(Index rows, Index columns, bool row_major);

  kernels::Strided<double> view() const { return view_; }

 private:
  Vector storage_;
  kernels::Strided<double> view_{};
};

}  // namespace linserve
