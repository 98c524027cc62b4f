#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <Eigen/Core>

#include "core/linalg/kernels.h"
#include "core/linalg/parallel.h"

namespace linserve {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
// features x outputs. One feature's coefficients lie together, which is what sparse rows read.
using Coefficients = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
// Some rows of a matrix.
using Block = Eigen::Ref<Matrix>;
using ConstBlock = Eigen::Ref<const Matrix>;

// A matrix as the kernels take it.
template <typename M>
auto View(M&& matrix) {
  using Element = std::remove_pointer_t<decltype(matrix.data())>;
  return kernels::Strided<Element>{matrix.data(), static_cast<size_t>(matrix.rowStride()),
                                   static_cast<size_t>(matrix.colStride())};
}

// A vector, or one column of a matrix.
template <typename V>
std::span<const double> Span(const V& vector) {
  return {vector.data(), static_cast<size_t>(vector.size())};
}

// A matrix's elements, in its own storage order.
template <typename M>
std::vector<double> Elements(const M& matrix) {
  const auto& plain = matrix.eval();
  return {plain.data(), plain.data() + plain.size()};
}

inline double Dot(const Coefficients& a, const Coefficients& b) { return a.cwiseProduct(b).sum(); }

// a * b, by the vector kernels. Eigen's own product is compiled for the baseline instruction set.
inline Matrix Product(const ConstBlock& a, const ConstBlock& b) {
  Matrix product = Matrix::Zero(a.rows(), b.cols());
  kernels::MultiplyAdd(a.rows(), b.cols(), a.cols(), View(a), View(b), View(product));
  return product;
}

// The same for matrices that may be large. Threads share panels of b's columns, and give up
// between them.
inline Matrix Product(const ConstBlock& a, const ConstBlock& b, const Watch& watch) {
  constexpr Index kMultiplications = 200'000'000;  // of a panel, which take some 10 ms
  const Index panel = std::max<Index>(kMultiplications / (a.size() + 1) / 48, 1) * 48;
  Matrix product = Matrix::Zero(a.rows(), b.cols());
  ParallelFor((b.cols() + panel - 1) / panel, watch, [&](size_t part) {
    const Index left = static_cast<Index>(part) * panel;
    kernels::MultiplyAdd(a.rows(), std::min(panel, b.cols() - left), a.cols(), View(a),
                         View(b).From(0, left), View(product).From(0, left));
  });
  return product;
}

}  // namespace linserve
