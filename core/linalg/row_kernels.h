#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The two halves of a pass over rows that are stored one after another, and read where they lie.
// Between them they fetch the next n rows, so that memory is never idle.
namespace linserve::kernels {

// Element j of row i is values[rows[i] * width + j] * scales[j] + shifts[j]. Either `doubles` or
// `floats` holds the values.
struct RowsInPlace {
  const double* doubles;
  const float* floats;
  size_t width;
  const double* scales;
  const double* shifts;
  std::span<const uint32_t> rows;
};

// out += X w, for the first n rows.
void RowScores(const RowsInPlace& x, size_t n, const double* w, double* out);
// out += X'r, for the first n rows.
void RowDots(const RowsInPlace& x, size_t n, const double* r, double* out);

// For each of the `width` columns of n rows, with d = x - center: the sums of share * d and of
// share * d^2, and the least and the most x. `out` is width x 4, with contiguous columns.
void ShiftedSums(const double* x, size_t n, size_t width, const double* shares,
                 const double* centers, double* out);
void ShiftedSums(const float* x, size_t n, size_t width, const double* shares,
                 const double* centers, double* out);

}  // namespace linserve::kernels
