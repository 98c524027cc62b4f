#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/solve/local_objective.h"

namespace linserve {

// One coefficient: a feature's, in one output.
struct Coordinate {
  Index feature;
  Index output;
};

// The Hessian H of an objective's loss, for methods that move one coefficient at a time. A `state`
// stands for some step v, and starts as Zero() for v = 0.
class CoordinateHessian {
 public:
  virtual ~CoordinateHessian() = default;

  virtual Matrix Zero() const = 0;
  // v[at] += amount.
  virtual void Add(Coordinate at, double amount, Matrix& state) const = 0;
  // The state of the v that is `amounts` on `support`, and zero elsewhere.
  virtual Matrix StateOf(const std::vector<Coordinate>& support, const Vector& amounts) const;
  // (Hv)[at].
  virtual double Read(Coordinate at, const Matrix& state) const = 0;
  virtual double Diagonal(Coordinate at) const = 0;

  // Multiplies by nearly the inverse of H + diag(l2) on `support`, until the next call. It is empty
  // where that would cost too much. `l2` has one element a feature.
  using Inverse = std::function<Vector(const Vector&)>;
  virtual Inverse InverseOn(const std::vector<Coordinate>& /*support*/, const Vector& /*l2*/) {
    return {};
  }
};

// As a matrix, for one output. A move costs the number of features.
std::unique_ptr<CoordinateHessian> ExplicitHessian(const Objective& objective, const Point& point);

// As a matrix, for some coordinates of softmax. They ascend by output.
std::unique_ptr<CoordinateHessian> SoftmaxHessian(const LocalObjective& objective,
                                                  const Point& point,
                                                  const std::vector<Coordinate>& coordinates);

// Through a copy of the working set's columns. A move costs the entries in its column. It refers to
// `objective` and `point`.
std::unique_ptr<CoordinateHessian> ColumnHessian(const LocalObjective& objective,
                                                 const Point& point,
                                                 const std::vector<Coordinate>& working_set);

}  // namespace linserve
