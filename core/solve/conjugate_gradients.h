#pragma once

#include <utility>

#include "core/linalg/matrix.h"

namespace linserve {

// One number for each of the right-hand sides that are solved together.
using PerSystem = Eigen::ArrayXd;

struct CgProgress {
  Index iterations = 0;
  PerSystem first_size;  // r'M^-1 r, for the first residual r
  PerSystem size;        // the same now
  PerSystem decrease;    // of x'Hx / 2 - b'x so far
};

// Preconditioned conjugate gradients for Hx = b. It asks done(progress) before each product.
// `system` holds the solution x, the residual r, z = M^-1 r, the direction p and q = Hp, in any
// form:
//
//     PerSystem Precondition();                     // sets z, and returns r'z
//     PerSystem Multiply(const PerSystem& keep);    // p = z + keep p; sets q, and returns p'q
//     PerSystem Advance(const PerSystem& length);   // x += length p; r -= length q; Precondition()
template <typename System, typename Done>
CgProgress ConjugateGradients(System& system, const Done& done) {
  const auto ratio = [](const PerSystem& above, const PerSystem& below) -> PerSystem {
    return (below > 0).select(above / below, 0);
  };
  CgProgress progress{.first_size = system.Precondition()};
  progress.size = progress.first_size;
  progress.decrease = PerSystem::Zero(progress.size.size());
  for (PerSystem keep = progress.decrease; (progress.size > 0).any() && !done(progress);) {
    const PerSystem length = ratio(progress.size, system.Multiply(keep));
    if (!(length > 0).any()) break;
    ++progress.iterations;
    progress.decrease += length * progress.size / 2;
    const PerSystem last = std::exchange(progress.size, system.Advance(length));
    keep = ratio(progress.size, last);
  }
  return progress;
}

// A system whose vectors are matrices. Either each column is a system of its own, or all are one.
template <typename Product, typename Inverse>
struct MatrixSystem {
  Product multiply;
  Inverse precondition;
  bool by_column;
  Coefficients residual;
  Coefficients solution = Coefficients::Zero(residual.rows(), residual.cols());
  Coefficients direction = solution;
  Coefficients product;  // z, and then q

  PerSystem Precondition() {
    product = {};
    return Dots(residual, product = precondition(residual));
  }
  PerSystem Multiply(const PerSystem& keep) {
    AddTimes(product, direction, keep);
    direction = std::exchange(product, {});
    return Dots(direction, product = multiply(direction));
  }
  PerSystem Advance(const PerSystem& length) {
    AddTimes(solution, direction, length);
    AddTimes(residual, product, -length);
    return Precondition();
  }
  PerSystem Dots(const Coefficients& a, const Coefficients& b) const {
    if (!by_column) return PerSystem::Constant(1, Dot(a, b));
    Eigen::RowVectorXd dots = Eigen::RowVectorXd::Zero(a.cols());
    for (Index row = 0; row < a.rows(); ++row) dots += a.row(row).cwiseProduct(b.row(row));
    return dots.transpose();
  }
  void AddTimes(Coefficients& sum, const Coefficients& a, const PerSystem& factors) const {
    by_column ? sum += a * factors.matrix().asDiagonal() : sum += a * factors[0];
  }
};

}  // namespace linserve
