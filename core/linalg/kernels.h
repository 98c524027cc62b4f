#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/linalg/double_double.h"

// Vector kernels. Each call runs the best version that the processor supports. Nothing needs to be
// aligned or padded.
namespace linserve::kernels {

// Element (i, j) is at data[i * row_stride + j * column_stride].
template <typename T>
struct Strided {
  T* data;
  size_t row_stride;
  size_t column_stride;

  T& operator()(size_t i, size_t j) const { return data[i * row_stride + j * column_stride]; }
  Strided From(size_t i, size_t j) const { return {&(*this)(i, j), row_stride, column_stride}; }
  Strided Transposed() const { return {data, column_stride, row_stride}; }
  operator Strided<const T>() const { return {data, row_stride, column_stride}; }
};

// C (m x n) += A (m x k) * B (k x n). Either the columns of A and C are contiguous, or the rows of
// A and the columns of B.
void MultiplyAdd(size_t m, size_t n, size_t k, Strided<const double> a, Strided<const double> b,
                 Strided<double> c);

// y += factor * x.
void Axpy(double factor, const double* x, size_t n, double* y);
double InnerProduct(const double* x, const double* y, size_t n);

// The affine maps also start fetching the n elements that the caller will want `next`. A processor
// does not foresee the jump there, and would wait for memory half of the time.

// out[i] = x[i] * scale + shift.
void Affine(const double* x, size_t n, double scale, double shift, double* out, const double* next);
// out[i] = x[i] * scales[i] + shifts[i].
void AffineEach(const double* x, size_t n, const double* scales, const double* shifts, double* out,
                const double* next);
void AffineEach(const float* x, size_t n, const double* scales, const double* shifts, double* out,
                const float* next);

// A feature that is read where it lies: its element i is values[i] * scale + shift.
struct Column {
  const double* values;
  double scale;
  double shift;
};

// The two halves of a pass over n rows of X from row `first` on. Between them they fetch the next n
// rows, so that memory is never idle.

// out += X w.
void ColumnScores(std::span<const Column> x, size_t first, size_t n, const double* w, double* out);
// out += X'r.
void ColumnDots(std::span<const Column> x, size_t first, size_t n, const double* r, double* out);

// out += sum over e of values[e] * (row indices[e] of `matrix`), whose rows are `width` long.
void GatherRows(const uint32_t* indices, const double* values, size_t entries, const double* matrix,
                size_t width, double* out);
// (row indices[e] of `matrix`) += values[e] * in, for each e.
void ScatterRows(const uint32_t* indices, const double* values, size_t entries, const double* in,
                 size_t width, double* matrix);

// x[i] = e^x[i], for x[i] <= 700.
void Exp(double* x, size_t n);
// x[i] = ln(1 + x[i]), for x[i] >= 0.
void Log1p(double* x, size_t n);

// x[i] = e^x[i] - 1, for x[i] <= 700.
void Expm1(double* x, size_t n);
// x[i] = ln x[i], for x[i] > 0.
void Log(double* x, size_t n);

// Two results of one sweep.
struct Pair {
  double first = 0;
  double second = 0;
};
// The least and the greatest of n > 0 values.
Pair Range(const double* x, size_t n);
// The sums of w * u and of w * u^2, where u = x * scale + shift.
Pair WeightedSums(const double* x, const double* w, size_t n, double scale, double shift);
// Both for each of the n columns of a tile of m > 0 contiguous rows, with its first row for the
// shift and no scale. `out` is n x 4, with contiguous columns.
void ColumnSweeps(Strided<const double> tile, size_t m, size_t n, const double* w,
                  Strided<double> out);

// Double-double numbers, with their two parts in separate arrays.
struct Precise {
  double* hi;
  double* lo;

  DoubleDouble operator[](size_t i) const { return {hi[i], lo[i]}; }
  void Set(size_t i, DoubleDouble value) const {
    hi[i] = value.hi;
    lo[i] = value.lo;
  }
  Precise From(size_t i) const { return {hi + i, lo + i}; }
};
DoubleDouble PreciseDot(Precise x, Precise y, size_t n);
// y += factor * x.
void PreciseAxpy(DoubleDouble factor, Precise x, Precise y, size_t n);
// out = factor * x, with the same bits on every processor.
void PreciseScale(DoubleDouble factor, const double* x, size_t n, Precise out);

}  // namespace linserve::kernels
