// Sequential quadratic programming. With C the orderings as differences, a step d minimises
// g'd + d'Hd / 2 subject to C(w + d) >= 0. Its dual is non-negative least squares in the
// multipliers m: minimise m'Mm / 2 + m'c, with M = C H^-1 C' and c = C(w - H^-1 g). Then d = H^-1
// (C'm - g).

#include "core/solve/ordered.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/cholesky.h"

namespace linserve {
namespace {

// Lawson and Hanson's active set method for the m >= 0 that minimises m'Mm / 2 + m'c.
Vector NonNegativeMinimum(const Matrix& m, const Vector& c, const Watch& watch) {
  Vector x = Vector::Zero(c.size());
  std::vector<Index> free;
  const double negligible = 1e-12 * c.cwiseAbs().maxCoeff();
  for (Index round = 0; round < 3 * c.size() && !watch.Cancelled(); ++round) {
    Vector slopes = c + Product(m, x);
    slopes(free).setZero();
    Index steepest = 0;
    if (slopes.minCoeff(&steepest) >= -negligible) break;
    free.push_back(steepest);
    while (!free.empty() && !watch.Cancelled()) {
      const Vector from = x(free);
      const Vector to = Cholesky(m(free, free), {}, watch).Solve(-c(free));
      double step = 1;
      Index blocking = -1;
      for (Index i = 0; i < to.size(); ++i) {
        if (to[i] > 0) continue;
        const double room = from[i] > 0 ? from[i] / (from[i] - to[i]) : 0;
        if (room > step) continue;
        step = room;
        blocking = i;
      }
      x(free) = from + step * (to - from);
      if (blocking < 0) break;
      x[free[blocking]] = 0;
      free.erase(free.begin() + blocking);
    }
    if (x[steepest] == 0) break;  // only rounding made it look worth freeing
  }
  return x;
}

class OrderedNewton final : public Method {
 public:
  explicit OrderedNewton(const std::vector<Ordering>& orderings) : orderings_(orderings) {}

  const char* name() const override { return "Newton under monotone constraints"; }

  Step Propose(const Objective& objective, const Point& point,
               const Stopping& /*stopping*/) override {
    Matrix hessian = std::move(objective.HessianBlocks(point)[0]);
    hessian.diagonal() += objective.penalty.l2;
    // Tables overlap each other and the intercept, and the orderings may need a move along such a
    // flat direction. Damping allows it, and does not move the optimum.
    hessian.diagonal().array() += 1e-8 * hessian.diagonal().mean();
    const Matrix factor = Cholesky(std::move(hessian), {}, objective.watch).InverseFactor();
    const Vector gradient = Product(factor.transpose(), Matrix(point.gradient));
    const Matrix normals = Differences(factor, orderings_);
    const Vector multipliers = NonNegativeMinimum(
        Product(normals, normals.transpose(), objective.watch),
        Differences(point.coefficients, orderings_) - Product(normals, gradient), objective.watch);
    const Vector whitened = Product(normals.transpose(), multipliers) - gradient;
    return {.direction = Product(factor, whitened),
            .distance = -gradient.dot(whitened) - whitened.squaredNorm() / 2};
  }

 private:
  const std::vector<Ordering>& orderings_;
};

}  // namespace

Matrix Differences(const Matrix& w, const std::vector<Ordering>& orderings) {
  Matrix differences = Matrix::Zero(std::ssize(orderings), w.cols());
  for (Index i = 0; i < differences.rows(); ++i) {
    if (orderings[i].above >= 0) differences.row(i) += w.row(orderings[i].above);
    if (orderings[i].below >= 0) differences.row(i) -= w.row(orderings[i].below);
  }
  return differences;
}

void Enforce(const std::vector<Ordering>& orderings, Coefficients& w) {
  while (!Obeys(w, orderings)) {
    for (const Ordering& order : orderings) {
      if (order.above < 0) {
        w(order.below, 0) = std::min(w(order.below, 0), 0.0);
      } else {
        w(order.above, 0) = std::max(w(order.above, 0), order.below < 0 ? 0 : w(order.below, 0));
      }
    }
  }
}

bool Obeys(const Coefficients& coefficients, const std::vector<Ordering>& orderings) {
  return orderings.empty() || !(Differences(coefficients, orderings).array() < 0).any();
}

Solution MinimizeInOrder(const Objective& objective, Coefficients start,
                         const std::vector<Ordering>& orderings, const Stopping& stopping) {
  OrderedNewton method(orderings);
  Solution solution = Descend(objective, std::move(start), method, stopping);
  Enforce(orderings, solution.coefficients);
  return solution;
}

}  // namespace linserve
