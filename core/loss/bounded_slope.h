#pragma once

#include <algorithm>
#include <cmath>

#include "core/loss/loss.h"

namespace linserve {

// The hinge, quantile and Huber losses are all, with r = y - score,
//
//     the largest b r - width b^2 / 2 over the slopes b from `low` to `high`.
//
// A width of 0 gives two straight lines that meet at r = 0. A larger one rounds their corner off.
struct Slopes {
  double low = 0;
  double high = 0;
  // For the hinge, whose bounds are 0 and y: the target's sign picks one side of zero.
  bool on_side_of_target = false;

  // The allowed slope that is nearest to `slope`.
  double Clamp(double slope, double target) const {
    if (!on_side_of_target) return std::min(std::max(slope, low), high);
    return std::min(std::max(slope, std::min(target, 0.0)), std::max(target, 0.0));
  }

  // The loss's own slope at this residual, for a width of 0.
  double At(double residual, double target) const {
    return Clamp(std::copysign(1.0, residual), target);
  }
};

// The straight parts report the curvature `trace`. That keeps Newton's step finite in a direction
// that no row on the rounded part constrains.
LossPtr BoundedSlopeLoss(Slopes slopes, double width, double trace);

}  // namespace linserve
