#pragma once

#include <cstddef>
#include <span>

#include "core/linalg/feature_block.h"
#include "core/linalg/kernels.h"

// The two halves of a pass over features that are made as they are used. A pass over stored
// monomials would wait for memory, where their factors fit in cache.
namespace linserve::kernels {

// Rows are taken so many at once.
inline constexpr size_t kProductRows = 64;

// Feature j of a row is its two factors' product, less centers[j], times scales[j].
struct ProductColumns {
  // The stored columns, and then the products that are factors of later ones. Each has kProductRows
  // rows, and begins on a cache line.
  Strided<const double> factors;
  std::span<const ColumnProduct> products;
  const double* scales;
  const double* centers;
};

// out += X w, for kProductRows rows.
void ProductScores(const ProductColumns& x, const double* w, double* out);
// out += X'r, likewise.
void ProductDots(const ProductColumns& x, const double* r, double* out);

}  // namespace linserve::kernels
