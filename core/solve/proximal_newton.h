#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/solve/coordinate_hessian.h"
#include "core/solve/descent.h"

namespace linserve {

// Proximal Newton for an L1 term. It may serve several objectives that differ only in the penalty.
class ProximalNewton final : public Method {
 public:
  struct Options {
    // It outlives this. Without it there is one output, and the Hessian is a matrix.
    const LocalObjective* rows = nullptr;
    // Reads the columns at each move, where a matrix would be too large.
    bool by_columns = false;
    // For a matrix of softmax: the only coordinates that may move, ascending by output.
    std::vector<Coordinate> movable;
    // A matrix serves until the rows' curvatures have changed by this share of their sum.
    double staleness = 0;
  };

  ProximalNewton() : ProximalNewton(Options{}) {}
  explicit ProximalNewton(Options options) : options_(std::move(options)) {}

  const char* name() const override { return "proximal Newton"; }
  Step Propose(const Objective& objective, const Point& point, const Stopping& stopping) override;

  // For a quadratic loss whose Hessian is a matrix: moves `point` to the optimum without reading a
  // row, and so leaves its scores behind. The gradient loses digits if columns are correlated.
  void MoveToOptimum(const Objective& objective, Point& point, const Stopping& stopping);

 private:
  Step Solve(const Objective& objective, const Point& point, const Stopping& stopping,
             Coefficients* gradient);
  void UpdateMatrix(const Objective& objective, const Point& point);

  Options options_;
  std::unique_ptr<CoordinateHessian> hessian_;
  Matrix curvature_;  // that the matrix is of
  double last_distance_ = 0;
  bool slow_ = false;  // whether the matrix has stopped giving a digit a step
};

}  // namespace linserve
