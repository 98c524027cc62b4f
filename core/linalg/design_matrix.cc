#include "core/linalg/design_matrix.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

namespace linserve {
namespace {

// Element (row, column) of a dense block's values.
size_t PositionIn(const DenseBlock& block, size_t row, size_t column) {
  if (block.row_major) return row * block.width + column;
  return block.width == 1
             ? row
             : column * ((block.doubles.size() + block.floats.size()) / block.width) + row;
}

// Some rows of one block on their way into a tile.
struct Load {
  std::span<const uint32_t> rows;
  const double* scales;
  const double* shifts;
  kernels::Strided<double> tile;
};

template <typename T>
void LoadByRows(const T* values, size_t step, size_t width, const Load& load) {
  const size_t ahead = 1 + 256 / width;  // about 2 KiB
  for (size_t i = 0; i < load.rows.size(); ++i) {
    const T* next = values + load.rows[std::min(i + ahead, load.rows.size() - 1)] * step;
    kernels::AffineEach(values + load.rows[i] * step, width, load.scales, load.shifts,
                        &load.tile(i, 0), next);
  }
}

// `next` is the column that will be loaded after this one, with the same `step` between its rows.
template <typename T>
void LoadColumn(const T* column, const T* next, size_t step, size_t j, const Load& load) {
  const std::span<const uint32_t> rows = load.rows;
  const double scale = load.scales[j];
  const double shift = load.shifts[j];
  double* out = &load.tile(0, j);
  const size_t out_step = load.tile.row_stride;
  if constexpr (std::is_same_v<T, double>) {
    if (step == 1 && out_step == 1 && rows.back() - rows.front() + 1 == rows.size()) {
      return kernels::Affine(column + rows[0], rows.size(), scale, shift, out, next + rows[0]);
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(next + rows[i] * step, 0, 2);
    out[i * out_step] = column[rows[i] * step] * scale + shift;
  }
}

// Some rows of a block of products. It reads each stored column once, if it is needed.
class ProductRows {
 public:
  ProductRows(const DenseBlock& block, std::span<const uint32_t> rows)
      : block_(block), rows_(rows), stored_(block.factors) {}

  auto Feature(size_t j) {
    const auto [first, second] = block_.products[j];
    if (first != parent_place_) {
      parent_place_ = first;
      parent_.setOnes(std::ssize(rows_));
      MultiplyParentBy(first);
    }
    return parent_ * Stored(second);
  }

 private:
  const Eigen::ArrayXd& Stored(size_t column) {
    const Index all = std::ssize(block_.doubles) / static_cast<Index>(block_.factors);
    if (stored_[column].size() == 0)
      stored_[column] = Eigen::Map<const Eigen::ArrayXd>(&block_.doubles[column * all], all)(rows_);
    return stored_[column];
  }

  void MultiplyParentBy(size_t place) {
    if (place >= block_.factors) MultiplyParentBy(block_.products[place - block_.factors].first);
    parent_ *=
        Stored(place < block_.factors ? place : block_.products[place - block_.factors].second);
  }

  const DenseBlock& block_;
  std::span<const uint32_t> rows_;
  std::vector<Eigen::ArrayXd> stored_;
  size_t parent_place_ = SIZE_MAX;
  Eigen::ArrayXd parent_;
};

// Loads `width` features of a block of products, from feature `first` on.
void LoadProducts(const DenseBlock& block, size_t first, size_t width, const Load& load) {
  ProductRows rows(block, load.rows);
  const Index count = std::ssize(load.rows);
  for (size_t j = 0; j < width; ++j) {
    const auto values = rows.Feature(first + j) * load.scales[j] + load.shifts[j];
    if (load.tile.row_stride == 1) {
      Eigen::Map<Eigen::ArrayXd>(&load.tile(0, j), count) = values;
    } else {
      const Eigen::InnerStride<> stride(static_cast<Index>(load.tile.row_stride));
      Eigen::Map<Eigen::ArrayXd, 0, Eigen::InnerStride<>>(&load.tile(0, j), count, stride) = values;
    }
  }
}

// Loads `width` columns from the one at `values`. `after` is the next block's first, or null.
template <typename T>
void LoadBlock(const DenseBlock& block, const T* values, size_t width, const T* after,
               const Load& load) {
  const size_t step = block.row_major ? block.width : 1;
  if (step > 1 && load.tile.column_stride == 1) return LoadByRows(values, step, width, load);
  for (size_t j = 0; j < width; ++j) {
    const T* column = values + PositionIn(block, 0, j);
    const T* next = after != nullptr && step == 1 ? after : column;
    if (j + 1 < width) next = values + PositionIn(block, 0, j + 1);
    LoadColumn(column, next, step, j, load);
  }
}

Buffer<double> ScaledValues(const SparseBlock& block, const double* scales) {
  std::vector<double> values(block.values.begin(), block.values.end());
  for (size_t e = block.row_starts[0]; e < block.row_starts[block.row_starts.size() - 1]; ++e) {
    values[e] *= scales[block.indices[e]];
  }
  return values;
}

}  // namespace

DesignMatrix::DesignMatrix(const std::vector<FeatureBlock>& blocks, Buffer<uint32_t> rows,
                           bool intercept, Watch& watch)
    : rows_(std::move(rows)), intercept_(intercept), watch_(&watch) {
  Index column = 0;
  size_t row_major_width = 0;
  for (const FeatureBlock& block : blocks) {
    const size_t width = std::visit([](const auto& any) { return any.width; }, block);
    if (width == 0) continue;
    if (const auto* dense = std::get_if<DenseBlock>(&block)) {
      dense_.push_back({*dense, column, dense_width()});
      for (size_t j = 0; j < width; ++j) dense_columns_.push_back(column + j);
      if (dense->row_major && width > 1) row_major_width += width;
    } else if (const auto* levels = std::get_if<CategoricalBlock>(&block)) {
      categorical_.push_back({*levels, column});
      entries_per_row_ += 1;
    } else {
      const Buffer<uint64_t>& starts = std::get<SparseBlock>(block).row_starts;
      sparse_.push_back({std::get<SparseBlock>(block), column});
      entries_per_row_ += static_cast<double>(starts[starts.size() - 1] - starts[0]) /
                          static_cast<double>(std::max<size_t>(starts.size() - 1, 1));
    }
    column += static_cast<Index>(width);
  }
  row_major_ = 2 * row_major_width > dense_columns_.size();
  if (intercept) dense_columns_.push_back(column++);
  scales_ = Vector::Ones(column);
  origin_ = Vector::Zero(column);
  if (intercept) origin_[column - 1] = 1;
}

DesignMatrix DesignMatrix::WithRows(Buffer<uint32_t> rows) const {
  DesignMatrix other = *this;
  other.rows_ = std::move(rows);
  return other;
}

DesignMatrix DesignMatrix::Sample(Buffer<uint32_t> rows) const {
  DesignMatrix sample = WithRows(std::move(rows));
  sample.sample_ = true;
  return sample;
}

DesignMatrix DesignMatrix::SampleAt(std::span<const uint32_t> positions) const {
  std::vector<uint32_t> rows(positions.size());
  std::ranges::transform(positions, rows.begin(), [&](uint32_t at) { return rows_[at]; });
  return Sample(std::move(rows));
}

DesignMatrix DesignMatrix::Scaled(const Vector& centers, const Vector& scales) const {
  DesignMatrix scaled = *this;
  scaled.scales_.head(features()) = scales;
  scaled.origin_.head(features()) = -centers.cwiseProduct(scales);
  // Sparse columns are scaled only at extreme magnitudes, so a copy spares every pass the work.
  for (auto& block : scaled.sparse_) {
    if ((scales.segment(block.first, block.width).array() != 1).any()) {
      block.values = ScaledValues(block, &scales[block.first]);
    }
  }
  return scaled;
}

double DesignMatrix::ProductCost() const {
  constexpr double kSparseEntryCost = 8;
  return static_cast<double>(rows()) * (dense_width() + kSparseEntryCost * entries_per_row_);
}

void DesignMatrix::LoadPanel(Index first, Index count, Index left, Index right,
                             kernels::Strided<double> tile) const {
  const std::span<const uint32_t> rows(rows_.data() + first, count);
  const auto end_of = [](const auto& block) { return block.first_dense + Index(block.width); };
  for (auto block = std::ranges::upper_bound(dense_, left, {}, end_of);
       block != dense_.end() && block->first_dense < right; ++block) {
    const DenseBlock& after = block + 1 == dense_.end() ? *block : block[1];
    const Index from = std::max(left, block->first_dense);
    const Index width = std::min(right, end_of(*block)) - from;
    const Index skipped = from - block->first_dense;
    const Index j = block->first + skipped;
    const Load load{rows, &scales_[j], &origin_[j], tile.From(0, from - left)};
    const size_t at = PositionIn(*block, 0, skipped);
    if (!block->products.empty()) {
      LoadProducts(*block, skipped, width, load);
    } else if (block->floats.empty()) {
      LoadBlock(*block, block->doubles.data() + at, width, after.doubles.data(), load);
    } else {
      LoadBlock(*block, block->floats.data() + at, width, after.floats.data(), load);
    }
  }
  if (!intercept_ || right < dense_width()) return;
  for (Index i = 0; i < count; ++i) tile(i, right - left - 1) = 1;
}

void DesignMatrix::LoadFeatures(std::span<const Index> features, Block out) const {
  // Runs of rows are short, so that a block stored by rows stays in cache from column to column.
  const Index run = row_major_ ? 64 : rows();
  for (Index first = 0; first < rows() && !features.empty(); first += run) {
    const std::span<const uint32_t> part(rows_.data() + first, std::min(run, rows() - first));
    auto block = std::ranges::upper_bound(dense_, features[0], {}, &Placed<DenseBlock>::first) - 1;
    for (Index e = 0; e < std::ssize(features); ++e) {
      const Index j = features[e];
      while (j >= block->first + static_cast<Index>(block->width)) ++block;
      const Load load{part, &scales_[j], &origin_[j], View(out).From(first, e)};
      const size_t at = PositionIn(*block, 0, j - block->first);
      const size_t step = block->row_major ? block->width : 1;
      if (!block->products.empty()) {
        LoadProducts(*block, j - block->first, 1, load);
      } else if (block->floats.empty()) {
        LoadColumn(&block->doubles[at], &block->doubles[at], step, 0, load);
      } else {
        LoadColumn(&block->floats[at], &block->floats[at], step, 0, load);
      }
    }
  }
}

DesignMatrix DesignMatrix::Features(std::vector<Index>& features) const {
  const auto is_dense = [&](Index j) { return std::ranges::binary_search(dense_columns_, j); };
  const std::span sparse(std::stable_partition(features.begin(), features.end(), is_dense),
                         features.end());
  const size_t dense = features.size() - sparse.size();
  const auto copy = std::make_shared<Matrix>(rows(), dense);
  LoadFeatures({features.data(), dense}, *copy);
  std::vector<FeatureBlock> blocks(2);
  blocks[0] = DenseBlock{.width = dense, .doubles = Buffer<double>::View(Span(*copy), copy)};
  if (!sparse.empty()) {
    std::vector<int32_t> places(width(), -1);
    for (size_t e = 0; e < sparse.size(); ++e) places[sparse[e]] = static_cast<int32_t>(e);
    std::vector<uint64_t> starts = {0};
    Entries kept;
    Entries row;
    for (Index i = 0; i < rows(); ++i) {
      AppendSparseEntries(i, row);
      for (size_t e = 0; e < row.indices.size(); ++e) {
        if (places[row.indices[e]] < 0) continue;
        kept.indices.push_back(places[row.indices[e]]);
        kept.values.push_back(row.values[e]);
      }
      starts.push_back(kept.values.size());
      row.indices.clear();
      row.values.clear();
    }
    blocks[1] = SparseBlock{.width = sparse.size(),
                            .row_starts = std::move(starts),
                            .indices = std::move(kept.indices),
                            .values = std::move(kept.values)};
  }
  return WithBlocks(blocks);
}

DesignMatrix DesignMatrix::WithBlocks(const std::vector<FeatureBlock>& blocks) const {
  std::vector<uint32_t> all(rows());
  std::iota(all.begin(), all.end(), 0);
  return {blocks, std::move(all), intercept_, *watch_};
}

std::vector<kernels::Column> DesignMatrix::ColumnsInPlace() const {
  if (rows_.empty() || rows_[rows_.size() - 1] - rows_[0] + 1 != rows_.size()) return {};
  std::vector<kernels::Column> columns;
  for (const auto& block : dense_) {
    if (!block.floats.empty() || !block.products.empty() || (block.row_major && block.width > 1))
      return {};
    for (size_t j = 0; j < block.width; ++j) {
      columns.push_back({&block.doubles[PositionIn(block, rows_[0], j)], scales_[block.first + j],
                         origin_[block.first + j]});
    }
  }
  return columns;
}

void DesignMatrix::AppendSparseEntries(Index row, Entries& entries) const {
  const uint32_t block_row = rows_[row];
  for (const auto& block : categorical_) {
    if (block.codes[block_row] < 0) continue;
    entries.indices.push_back(block.first + block.codes[block_row]);
    entries.values.push_back(1);
  }
  for (const auto& block : sparse_) {
    const size_t start = block.row_starts[block_row];
    const size_t end = block.row_starts[block_row + 1];
    const size_t before = entries.indices.size();
    entries.indices.insert(entries.indices.end(), block.indices.data() + start,
                           block.indices.data() + end);
    entries.values.insert(entries.values.end(), block.values.data() + start,
                          block.values.data() + end);
    for (size_t e = before; block.first > 0 && e < entries.indices.size(); ++e)
      entries.indices[e] += block.first;
  }
}

// Each step needs what the one before has fetched: the block's row, its start, and its entries.
void DesignMatrix::PrefetchRows(std::span<const uint32_t> coming) const {
  constexpr size_t kStep = 3;
  if (coming.size() <= 3 * kStep) return;
  __builtin_prefetch(&rows_[coming[3 * kStep]]);
  const uint32_t soon = rows_[coming[kStep]];
  for (const auto& block : categorical_) __builtin_prefetch(&block.codes[soon]);
  for (const auto& block : sparse_) {
    __builtin_prefetch(&block.row_starts[rows_[coming[2 * kStep]]]);
    for (size_t e = block.row_starts[soon]; e < block.row_starts[soon + 1]; e += 8) {
      __builtin_prefetch(&block.values[e]);
      __builtin_prefetch(&block.indices[e]);
    }
  }
}

void DesignMatrix::LoadRow(Index row, Entries& entries) const {
  entries.indices.clear();
  entries.values.clear();
  for (const Index column : dense_columns_) {
    entries.indices.push_back(column);
    entries.values.push_back(1);
  }
  if (!dense_.empty()) LoadDense(row, 1, {entries.values.data(), dense_columns_.size(), 1});
  AppendSparseEntries(row, entries);
}

void DesignMatrix::LoadPreciseRow(Index row, kernels::Precise out) const {
  for (Index j = 0; j < width(); ++j) out.Set(j, {origin_[j]});
  for (const auto& block : dense_) {
    ProductRows products(block, {&rows_[row], 1});
    for (size_t j = 0; j < block.width; ++j) {
      const size_t at = PositionIn(block, rows_[row], j);
      const Index column = block.first + j;
      const double high = !block.products.empty() ? products.Feature(j)[0]
                          : block.floats.empty()  ? block.doubles[at]
                                                  : block.floats[at];
      const double low = block.low.empty() ? 0 : block.low[at];
      const DoubleDouble value{high * scales_[column], low * scales_[column]};
      out.Set(column, value + DoubleDouble{origin_[column]});
    }
  }
  Entries entries;
  AppendSparseEntries(row, entries);
  for (size_t e = 0; e < entries.indices.size(); ++e) {
    out.Set(entries.indices[e], {entries.values[e]});
  }
}

DenseTile::DenseTile(Index rows, Index columns, bool row_major) {
  // Lines start on a cache line, an odd number of lines apart so that they use every cache set.
  constexpr size_t kLine = 8;
  const size_t stride = ((((row_major ? columns : rows) + kLine - 1) / kLine) | 1) * kLine;
  storage_.resize(static_cast<Index>(stride * (row_major ? rows : columns) + kLine));
  double* start = storage_.data();
  start += (kLine - reinterpret_cast<uintptr_t>(start) / sizeof(double) % kLine) % kLine;
  view_ = row_major ? kernels::Strided<double>{start, stride, 1}
                    : kernels::Strided<double>{start, 1, stride};
}

}  // namespace linserve
