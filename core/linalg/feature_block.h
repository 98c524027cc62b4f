#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "core/base/buffer.h"

namespace linserve {

// A feature that is a product. `second` is a stored column. `first` counts through the stored
// columns and then the earlier products.
struct ColumnProduct {
  uint32_t first;
  uint32_t second;
};

// rows x width finite values, in `doubles` or in `floats`.
struct DenseBlock {
  size_t width = 0;
  Buffer<double> doubles;
  Buffer<float> floats;
  bool row_major = false;
  // What rounding took from each of `doubles`, in the same layout, or empty. Exact least squares
  // needs monomials to twice the working precision.
  Buffer<double> low;
  // Whether standardising applies: to numbers and their monomials, and to a time trend.
  bool standardized = false;
  // If there are any, one for each feature. `doubles` then holds the `factors` columns that they
  // multiply, column after column. Only a DesignMatrix reads such a block.
  Buffer<ColumnProduct> products;
  size_t factors = 0;
  // Each feature's mean and deviation under the table's own weights, if reading it gave them.
  Buffer<double> means;
  Buffer<double> deviations;
};

// What a solver may ask of dense blocks.
struct FeatureForm {
  bool precise = false;     // to fill `low`
  bool on_the_fly = false;  // to leave `products` unmultiplied
};

// One-hot features: each row's level in [0, width), or -1 for none.
struct CategoricalBlock {
  size_t width = 0;
  Buffer<int32_t> codes;
};

// Compressed sparse rows of finite values. `row_starts` need not begin at 0.
struct SparseBlock {
  size_t width = 0;
  Buffer<uint64_t> row_starts;
  Buffer<uint32_t> indices;
  Buffer<double> values;
  // Whether the features never have centres, which spares prediction a search for one.
  bool uncentered = false;
};

// Neighbouring features of every row, neither centred nor scaled.
using FeatureBlock = std::variant<DenseBlock, CategoricalBlock, SparseBlock>;

}  // namespace linserve
