#include "core/loss/bounded_slope.h"

#include <cmath>
#include <memory>

namespace linserve {
namespace {

class BoundedSlope final : public Loss {
 public:
  BoundedSlope(Slopes slopes, double width, double trace)
      : slopes_(slopes), width_(width), trace_(trace) {}

  double straight_curvature() const override { return trace_; }

  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    // Without a width, any residual but zero takes the slope to a bound.
    const double steepness = width_ > 0 ? 1 / width_ : 1e300;
    const double rounded_curvature = width_ > 0 ? steepness : 0;
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const double residual = targets[i] - scores(i, 0);
      const double free_slope = residual * steepness;
      const double slope = slopes_.Clamp(free_slope, targets[i]);
      sum += weights[i] * slope * (residual - slope * width_ / 2);
      scores(i, 0) = -weights[i] * slope;
      // A maximum picks the curvature without a branch that would be mispredicted.
      curvature(i, 0) = weights[i] * std::max(trace_, rounded_curvature *
                                                          static_cast<double>(slope == free_slope));
    }
    return sum;
  }

 private:
  Slopes slopes_;
  double width_;
  double trace_;
};

}  // namespace

LossPtr BoundedSlopeLoss(Slopes slopes, double width, double trace) {
  return std::make_shared<BoundedSlope>(slopes, width, trace);
}

}  // namespace linserve
