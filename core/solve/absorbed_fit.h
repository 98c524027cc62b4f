#pragma once

#include "core/solve/absorption.h"
#include "core/solve/fitter.h"

namespace linserve {

// The unpenalised least-squares or Poisson fit of a problem with an intercept and one target, whose
// absorbed levels are solved out of each Newton step (Frisch, Waugh and Lovell). Each category's
// effects have a mean of zero. The basis has a column for each other feature, and none for a level.
// It also reports each step and its measure. Some rows must be kept.
Fit FitAbsorbing(const Problem& problem, Absorption absorption, double constant,
                 const std::function<void(size_t, double)>& report);

// The most that it holds, in bytes, with `others` features beside the absorbed ones.
double BytesToAbsorb(const DesignMatrix& x, Index others, size_t factors);

}  // namespace linserve
