#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/solve/local_objective.h"

namespace linserve {

// An approximation M of the Hessian at a point.
struct Preconditioner {
  // M^-1 r. For softmax the result is centred across classes, as the optimum is.
  std::function<Coefficients(const Coefficients& r)> solve;
  // Whether M is the Hessian itself.
  bool exact = false;
};

// X'DX from about `sample_size` rows, drawn by their curvature and the rarity of their levels.
Matrix SampledGram(const DesignMatrix& x, const Vector& curvature, Index sample_size);

// `pinned` columns are known to depend on others, and take no step.

// The diagonal of the Hessian of the features centred on their mean. Two passes, at any width.
Preconditioner DiagonalPreconditioner(const Objective& objective, const Point& point);

// Each output's own Hessian, in extended precision where doubles cannot factor it.
Preconditioner BlockPreconditioner(const Objective& objective, const Point& point,
                                   const std::vector<Index>& pinned);

// Each output's own Hessian, by SampledGram.
Preconditioner SampledPreconditioner(const LocalObjective& objective, const Point& point,
                                     Index sample_size);

// The Hessian of softmax over all classes together, unless doubles cannot factor it.
std::optional<Preconditioner> JointPreconditioner(const Objective& objective, const Point& point,
                                                  const std::vector<Index>& pinned);

}  // namespace linserve
