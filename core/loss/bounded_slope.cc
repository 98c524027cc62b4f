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
    const double steepness = Steepness();
    const double rounded_curvature = width_ > 0 ? steepness : 0;
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const double residual = targets[i] - scores(i, 0);
      const double free_slope = residual * steepness;
      const double slope = slopes_.Clamp(free_slope, targets[i]);
      sum += weights[i] * Value(residual, slope);
      scores(i, 0) = -weights[i] * slope;
      // A maximum picks the curvature without a branch that would be mispredicted.
      curvature(i, 0) = weights[i] * std::max(trace_, rounded_curvature *
                                                          static_cast<double>(slope == free_slope));
    }
    return sum;
  }

  Vector RowLosses(const double* targets, const ConstBlock& scores) const override {
    Vector losses(scores.rows());
    const double steepness = Steepness();
    for (Index i = 0; i < losses.size(); ++i) {
      const double residual = targets[i] - scores(i, 0);
      losses[i] = Value(residual, slopes_.Clamp(residual * steepness, targets[i]));
    }
    return losses;
  }

 private:
  // Without a width, any residual but zero takes the slope to a bound.
  double Steepness() const { return width_ > 0 ? 1 / width_ : 1e300; }
  double Value(double residual, double slope) const {
    return slope * (residual - slope * width_ / 2);
  }

  Slopes slopes_;
  double width_;
  double trace_;
};

}  // namespace

LossPtr BoundedSlopeLoss(Slopes slopes, double width, double trace) {
  return std::make_shared<BoundedSlope>(slopes, width, trace);
}

}  // namespace linserve
