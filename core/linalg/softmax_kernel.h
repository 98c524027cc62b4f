#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace linserve::kernels {

// Rows of floats are padded with zeros to a multiple of this.
inline constexpr size_t kFloatsInLine = 16;

// One sparse row of a softmax model, at some coefficients.
struct SoftmaxRow {
  std::span<const uint32_t> indices;
  const double* values;
  const float* probabilities;
  size_t likeliest;  // the class with a probability above a half, if there is one
  float weight;
};

// Adds the row's part of the Hessian, times `direction`, to `product`. Both have `width` classes
// for each feature, and `room` holds as many.
void AddSoftmaxProduct(const SoftmaxRow& row, size_t width, const float* direction, float* room,
                       float* product);

// With c = weight p (1 - p) for each class, adds c x^2 and then c x to the 2 `width` sums of each
// of the row's features x.
void AddSoftmaxDiagonal(const SoftmaxRow& row, size_t width, float* room, float* sums);

}  // namespace linserve::kernels
