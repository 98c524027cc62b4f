// The products of a DesignMatrix with a few columns: XW, X'R, and both fused.

#include <algorithm>

#include <utility>

#include "core/linalg/design_matrix.h"
#include "core/linalg/level_kernels.h"
#include "core/linalg/parallel.h"
#include "core/linalg/product_kernels.h"
#include "core/linalg/row_kernels.h"

namespace linserve {
namespace {

// What one pass computes.
struct PassPlan {
  const Coefficients* coefficients;  // null: the row function supplies R without scores
  Index outputs;
  bool backward;
  bool squared;
  Matrix no_summary;  // what the row function's results are added to
};

using SumFunction = absl::FunctionRef<void(Index first, Block scores, Matrix& summary)>;

// A pass's result over some rows. Dense columns have their own matrix, as the kernels want it.
struct PassSum {
  Matrix summary;
  Matrix dense;
  Coefficients sparse;
};

// Up to so many outputs, a category's levels are read once for each.
constexpr Index kOutputsInTurn = 3;

// Calls visit(i, first column, indices, values, entries) for the sparse entries of each of `rows`,
// block by block, and for its levels too if there are more `outputs` than are taken in turn.
template <typename Visit>
void VisitEntries(const DesignMatrix& x, std::span<const uint32_t> rows, Index outputs,
                  const Visit& visit) {
  static constexpr double kOne = 1;
  constexpr size_t kRowsAhead = 4;
  for (const auto& block : x.categorical()) {
    for (size_t i = 0; outputs > kOutputsInTurn && i < rows.size(); ++i) {
      const int32_t code = block.codes[rows[i]];
      const auto level = static_cast<uint32_t>(code);
      if (code >= 0) visit(i, block.first, &level, &kOne, 1);
    }
  }
  for (const auto& block : x.sparse()) {
    for (size_t i = 0; i < rows.size(); ++i) {
      // The processor's own prefetching stops at each page, and at each row that is left out.
      const uint32_t next = rows[std::min(i + kRowsAhead, rows.size() - 1)];
      for (size_t e = block.row_starts[next]; e < block.row_starts[next + 1]; e += 8) {
        __builtin_prefetch(block.values.data() + e);
        __builtin_prefetch(block.indices.data() + e);
      }
      const size_t start = block.row_starts[rows[i]];
      visit(i, block.first, block.indices.data() + start, block.values.data() + start,
            block.row_starts[rows[i] + 1] - start);
    }
  }
}

// Four sums, so that no addition waits for the one before.
inline double SparseDot(const uint32_t* indices, const double* values, size_t n, const double* w) {
  double a = 0, b = 0, c = 0, d = 0;
  size_t e = 0;
  for (; e + 4 <= n; e += 4) {
    a += values[e] * w[indices[e]];
    b += values[e + 1] * w[indices[e + 1]];
    c += values[e + 2] * w[indices[e + 2]];
    d += values[e + 3] * w[indices[e + 3]];
  }
  for (; e < n; ++e) a += values[e] * w[indices[e]];
  return (a + b) + (c + d);
}

inline void SparseAxpy(const uint32_t* indices, const double* values, size_t n, double factor,
                       double* out) {
#pragma GCC unroll 4
  for (size_t e = 0; e < n; ++e) out[indices[e]] += values[e] * factor;
}

// How much of the dense columns a pass holds at once, and in which layout.
struct TileShape {
  Index height;
  Index width;
  bool row_major;
  bool rows_in_place = false;   // then no tile is loaded
  bool makes_products = false;  // then those are in no tile
};

// A tile and its scores take about 384 KiB, well inside a core's second-level cache.
TileShape ShapeFor(const DesignMatrix& x, const PassPlan& plan) {
  constexpr Index kNumbers = 49152;
  const Index dense = x.dense_width();
  const auto has_products = [](const auto& block) { return !block.products.empty(); };
  if (plan.outputs == 1 && !plan.squared && std::ranges::any_of(x.dense(), has_products)) {
    constexpr Index kHeight = kernels::kProductRows;
    return {.height = kHeight, .width = kNumbers / kHeight, .makes_products = true};
  }
  const auto long_rows = [](const auto& block) { return block.row_major && block.width >= 16; };
  if (plan.outputs == 1 && !plan.squared && x.row_major() &&
      std::ranges::all_of(x.dense(), long_rows)) {
    return {std::clamp<Index>(kNumbers / 2 / dense, 4, 256) / 4 * 4, 0, true, true};
  }
  // Vectors run along a tile's lines, so with few columns and many outputs they run down the rows.
  const bool many_outputs = plan.outputs > dense;
  if (many_outputs || dense <= kNumbers / 32) {
    const Index least = many_outputs ? 128 : 32;
    return {std::clamp<Index>(kNumbers / (dense + 3 * plan.outputs), least, 512) / 32 * 32, dense,
            x.row_major() && !many_outputs};
  }
  // Wide rows come a panel at a time. A fused pass reads them twice, so it takes few.
  const Index height = plan.coefficients != nullptr && plan.backward && x.row_major() ? 32 : 128;
  return {height, kNumbers / height, x.row_major()};
}

// How many of a block's columns and products are factors of its products.
Index FactorCount(const DenseBlock& block) {
  size_t count = block.factors;
  for (const ColumnProduct& product : block.products)
    count = std::max<size_t>(count, product.first + 1);
  return static_cast<Index>(count);
}

// The factors of a block of products, for up to kProductRows rows.
class ProductTile {
 public:
  ProductTile(const DesignMatrix& x, const DesignMatrix::Placed<DenseBlock>& block)
      : block_(block),
        count_(FactorCount(block)),
        tile_(kernels::kProductRows, count_, false),
        scales_(x.scales().segment(block.first, block.width)),
        centers_(-x.origin().segment(block.first, block.width).cwiseQuotient(scales_)) {}

  // The first row also fills the room that is left.
  void Load(std::span<const uint32_t> rows) {
    const auto column = [&](size_t j) {
      return Eigen::Map<Eigen::Array<double, kernels::kProductRows, 1>>(&tile_.view()(0, j));
    };
    for (size_t j = 0; j < block_.factors; ++j) {
      const double* stored = &block_.doubles[j * (block_.doubles.size() / block_.factors)];
      for (size_t i = 0; i < kernels::kProductRows; ++i)
        tile_.view()(i, j) = stored[rows[i < rows.size() ? i : 0]];
    }
    for (size_t j = block_.factors; std::cmp_less(j, count_); ++j) {
      const ColumnProduct& product = block_.products[j - block_.factors];
      column(j) = column(product.first) * column(product.second);
    }
  }

  kernels::ProductColumns columns() const {
    return {tile_.view(), block_.products, scales_.data(), centers_.data()};
  }
  Index first_dense() const { return block_.first_dense; }

 private:
  const DesignMatrix::Placed<DenseBlock>& block_;
  Index count_;
  DenseTile tile_;
  Vector scales_;
  Vector centers_;
};

// Runs a pass over consecutive tiles on one thread.
class PassRunner {
 public:
  PassRunner(const DesignMatrix& x, const PassPlan& plan, const Matrix& dense_coefficients,
             TileShape shape)
      : x_(x),
        plan_(plan),
        shape_(shape),
        dense_coefficients_(dense_coefficients),
        in_place_(plan.outputs == 1 && !plan.squared ? x.ColumnsInPlace()
                                                     : std::vector<kernels::Column>()),
        tile_(shape.height, in_place_.empty() ? shape.width : 0, shape.row_major),
        scores_(shape.height, plan.outputs, false),
        has_sparse_(x.dense_width() < x.width()) {
    sum_.summary = plan.no_summary;
    products_.reserve(shape.makes_products ? x.dense().size() : 0);  // a tile must not be copied
    CutPanels();
    if (plan.outputs > 1 && (!x.sparse().empty() || (has_sparse_ && plan.outputs > kOutputsInTurn)))
      by_row_.resize(shape.height, plan.outputs);
    if (!plan.backward) return;
    sum_.dense.setZero(x.dense_width(), plan.outputs);
    if (has_sparse_) sum_.sparse.setZero(x.width(), plan.outputs);
  }

  void Run(Index first, Index count, SumFunction function) {
    const std::span<const uint32_t> rows(x_.block_rows().data() + first, count);
    Eigen::Map<Matrix, 0, Eigen::OuterStride<>> scores(
        scores_.view().data, count, plan_.outputs,
        Eigen::OuterStride<>(static_cast<Index>(scores_.view().column_stride)));
    if (plan_.coefficients != nullptr) {
      SparseScores(rows, scores);
      AddDenseScores(first, scores);
    }
    function(first, scores, sum_.summary);
    if (!plan_.backward) return;
    AddDenseGradient(first, scores);
    if (has_sparse_) SparseGradient(rows, scores);
  }

  PassSum Finish() { return std::move(sum_); }

 private:
  void CutPanels() {
    Index left = 0;
    const auto cut_up_to = [&](Index end) {
      for (; loads() && left < end; left += panels_.back().second)
        panels_.emplace_back(left, std::min(shape_.width, end - left));
    };
    for (const auto& block : x_.dense()) {
      if (!shape_.makes_products || block.products.empty()) continue;
      cut_up_to(block.first_dense);
      left = block.first_dense + static_cast<Index>(block.width);
      products_.emplace_back(x_, block);
    }
    cut_up_to(x_.dense_width() - (shape_.makes_products && x_.intercept() ? 1 : 0));
  }

  // Calls use(first column, columns) with each panel of some rows in the tile.
  template <typename Use>
  void ForPanels(Index first, Index count, bool again, const Use& use) {
    for (const auto& [left, width] : panels_) {
      if (!again || panels_.size() > 1)
        x_.LoadPanel(first, count, left, left + width, tile_.view());
      use(left, width);
    }
  }

  // Calls use(columns, their first column) for each block of products, over some rows.
  template <typename Use>
  void ForProducts(Index first, Index count, bool again, const Use& use) {
    for (ProductTile& products : products_) {
      if (!again) products.Load(std::span(x_.block_rows()).subspan(first, count));
      use(products.columns(), products.first_dense());
    }
  }

  bool loads() const { return in_place_.empty() && !shape_.rows_in_place; }

  // Calls use(rows, their first column) for each block that is read in place by rows.
  template <typename Use>
  void ForRowBlocks(Index first, const Use& use) const {
    if (!shape_.rows_in_place) return;
    for (const auto& block : x_.dense()) {
      use(kernels::RowsInPlace{block.doubles.data(),
                               block.floats.empty() ? nullptr : block.floats.data(), block.width,
                               &x_.scales()[block.first], &x_.origin()[block.first],
                               std::span(x_.block_rows()).subspan(first)},
          block.first_dense);
    }
  }

  bool loads_intercept() const { return loads() && !shape_.makes_products; }

  void AddDenseScores(Index first, Block scores) {
    ForPanels(first, scores.rows(), false, [&](Index left, Index width) {
      kernels::MultiplyAdd(scores.rows(), plan_.outputs, width, tile_.view(),
                           View(dense_coefficients_).From(left, 0), scores_.view());
    });
    ForProducts(first, scores.rows(), false, [&](const kernels::ProductColumns& x, Index left) {
      Eigen::Vector<double, kernels::kProductRows> own;
      kernels::ProductScores(x, &dense_coefficients_(left, 0), own.setZero().data());
      scores.col(0) += own.head(scores.rows());
    });
    ForRowBlocks(first, [&](const kernels::RowsInPlace& rows, Index left) {
      kernels::RowScores(rows, scores.rows(), &dense_coefficients_(left, 0), scores.data());
    });
    kernels::ColumnScores(in_place_, first, scores.rows(), dense_coefficients_.data(),
                          scores.data());
    if (x_.intercept() && !loads_intercept())
      scores.array() += dense_coefficients_(x_.dense_width() - 1, 0);
  }

  void AddDenseGradient(Index first, const ConstBlock& r) {
    const bool again = plan_.coefficients != nullptr;
    ForPanels(first, r.rows(), again, [&](Index left, Index width) {
      if (plan_.squared) SquareTile(r.rows(), width);
      kernels::MultiplyAdd(width, plan_.outputs, r.rows(), tile_.view().Transposed(),
                           scores_.view(), View(sum_.dense).From(left, 0));
    });
    ForProducts(first, r.rows(), again, [&](const kernels::ProductColumns& x, Index left) {
      Eigen::Vector<double, kernels::kProductRows> padded;
      padded.setZero().head(r.rows()) = r.col(0);
      kernels::ProductDots(x, padded.data(), &sum_.dense(left, 0));
    });
    ForRowBlocks(first, [&](const kernels::RowsInPlace& rows, Index left) {
      kernels::RowDots(rows, r.rows(), r.data(), &sum_.dense(left, 0));
    });
    kernels::ColumnDots(in_place_, first, r.rows(), r.data(), sum_.dense.data());
    if (x_.intercept() && !loads_intercept()) sum_.dense(x_.dense_width() - 1, 0) += r.col(0).sum();
  }

  void SparseScores(std::span<const uint32_t> rows, Block scores) {
    const Index outputs = plan_.outputs;
    const double* coefficients = plan_.coefficients->data();
    if (by_row_.size() == 0) {
      double* out = scores.setZero().data();
      VisitEntries(x_, rows, outputs,
                   [=](size_t i, Index first, auto indices, auto values, size_t n) {
                     out[i] += SparseDot(indices, values, n, coefficients + first);
                   });
    } else {
      by_row_.setZero();
      VisitEntries(x_, rows, outputs,
                   [&](size_t i, Index first, auto indices, auto values, size_t n) {
                     kernels::GatherRows(indices, values, n, coefficients + first * outputs,
                                         outputs, &by_row_(i, 0));
                   });
      scores = by_row_.topRows(scores.rows());
    }
    for (Index k = 0; outputs <= kOutputsInTurn && k < outputs; ++k)
      kernels::LevelScores(x_, rows, coefficients + k, outputs, &scores(0, k));
  }

  void SparseGradient(std::span<const uint32_t> rows, const ConstBlock& r) {
    double* gradient = sum_.sparse.data();
    const Index outputs = plan_.outputs;
    for (Index k = 0; outputs <= kOutputsInTurn && k < outputs; ++k)
      kernels::LevelSums(x_, rows, r.col(k).data(), outputs, gradient + k);
    if (by_row_.size() > 0) by_row_.topRows(r.rows()) = r;
    const double* in = outputs > 1 ? by_row_.data() : r.data();
    VisitEntries(
        x_, rows, outputs, [&](size_t i, Index first, auto indices, auto values, size_t n) {
          if (plan_.squared) {
            squares_.resize(n);
            std::transform(values, values + n, squares_.begin(), [](double v) { return v * v; });
            values = squares_.data();
          }
          if (outputs > 1) {
            kernels::ScatterRows(indices, values, n, in + i * outputs, outputs,
                                 gradient + first * outputs);
          } else if (in[i] != 0) {
            SparseAxpy(indices, values, n, in[i], gradient + first);
          }
        });
  }

  void SquareTile(Index count, Index width) {
    const auto lines = shape_.row_major ? tile_.view().Transposed() : tile_.view();
    const Index length = shape_.row_major ? width : count;
    for (Index line = 0; line < (shape_.row_major ? count : width); ++line) {
      Eigen::Map<Eigen::ArrayXd> values(&lines(0, line), length);
      values *= values;
    }
  }

  const DesignMatrix& x_;
  const PassPlan& plan_;
  TileShape shape_;
  const Matrix& dense_coefficients_;
  std::vector<kernels::Column> in_place_;        // if any, they take the tile's place
  std::vector<std::pair<Index, Index>> panels_;  // the first column and the width of each
  std::vector<ProductTile> products_;            // the blocks that are in no panel
  DenseTile tile_;
  DenseTile scores_;
  bool has_sparse_;
  Coefficients by_row_;  // scores or R row after row, for sparse entries with several outputs
  std::vector<double> squares_;
  PassSum sum_;
};

size_t PassParts(const DesignMatrix& x, const PassPlan& plan) {
  constexpr double kLossCost = 30;
  const double work = (x.ProductCost() + kLossCost * x.rows()) * plan.outputs;
  return PartCount(work, plan.backward ? x.width() * plan.outputs : 0);
}

Matrix RunPass(const DesignMatrix& x, const PassPlan& plan, SumFunction function,
               Coefficients* gradient) {
  x.CountPass();
  Matrix dense_coefficients;
  if (plan.coefficients != nullptr)
    dense_coefficients = (*plan.coefficients)(x.dense_columns(), Eigen::all);

  const TileShape shape = ShapeFor(x, plan);
  PassSum sum = ParallelSum<PassSum>(
      0, x.rows(), PassParts(x, plan),
      [&](Index begin, Index end) {
        TileShape own = shape;
        const Index height = own.height = std::min(shape.height, end - begin);
        PassRunner runner(x, plan, dense_coefficients, own);
        for (Index first = begin; first < end && !x.watch().Cancelled(); first += height) {
          runner.Run(first, std::min(height, end - first), function);
        }
        return runner.Finish();
      },
      [](PassSum& left, const PassSum& right) {
        left.summary += right.summary;
        left.dense += right.dense;
        left.sparse += right.sparse;
      });
  if (plan.backward) {
    *gradient = std::move(sum.sparse);
    gradient->resize(x.width(), plan.outputs);
    (*gradient)(x.dense_columns(), Eigen::all) = sum.dense;
  }
  return sum.summary;
}

}  // namespace

double DesignMatrix::PassNumbers(Index outputs) const {
  const PassPlan forward{nullptr, outputs, false, true};
  const PassPlan backward{nullptr, outputs, true, true};
  const TileShape shape = ShapeFor(*this, backward);
  double tile = std::min(shape.height, rows()) * (shape.width + 3.0 * outputs);
  for (const auto& block : dense_) tile += 72.0 * FactorCount(block) + 2.0 * block.products.size();
  return CallsAtOnce(PassParts(*this, forward)) * tile +
         (SumsAtOnce(PassParts(*this, backward)) * width() + 2.0 * dense_width()) * outputs;
}

double DesignMatrix::Pass(const Coefficients& coefficients, RowFunction function,
                          Coefficients* gradient) const {
  const PassPlan plan{&coefficients, coefficients.cols(), gradient != nullptr, false,
                      Matrix::Zero(1, 1)};
  const auto add = [&](Index first, const Block& scores, Matrix& sum) {
    sum(0) += function(first, scores);
  };
  return RunPass(*this, plan, add, gradient)(0);
}

Matrix DesignMatrix::Summarize(const Coefficients& coefficients, Index rows, Index columns,
                               absl::FunctionRef<Matrix(Index, Block)> function) const {
  const PassPlan plan{&coefficients, coefficients.cols(), false, false,
                      Matrix::Zero(rows, columns)};
  const auto add = [&](Index first, const Block& scores, Matrix& sum) {
    sum += function(first, scores);
  };
  return RunPass(*this, plan, add, nullptr);
}

Matrix DesignMatrix::Multiply(const Coefficients& coefficients) const {
  // A lasso leaves so few of many columns that a copy of them is quicker to read.
  if (dense_width() == width() && width() > 1000) {
    std::vector<Index> used;
    for (Index j = 0; j < features(); ++j) {
      if (!coefficients.row(j).isZero(0)) used.push_back(j);
    }
    if (16 * std::ssize(used) < width()) {
      const DesignMatrix few = Features(used);
      if (intercept()) used.push_back(features());
      return few.Multiply(coefficients(used, Eigen::all));
    }
  }
  Matrix product = Matrix::Zero(rows(), coefficients.cols());
  const auto keep = [&](Index first, const Block& scores) {
    product.middleRows(first, scores.rows()) = scores;
    return 0.0;
  };
  Pass(coefficients, keep, nullptr);
  return product;
}

Coefficients DesignMatrix::MultiplyTransposed(const ConstBlock& r, bool squared) const {
  const auto supply = [&](Index first, Block out, Matrix&) {
    out = r.middleRows(first, out.rows());
  };
  Coefficients product;
  RunPass(*this, {nullptr, r.cols(), true, squared}, supply, &product);
  return product;
}

}  // namespace linserve
