#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/solve/descent.h"
#include "core/solve/problem.h"

namespace linserve {

// One fit of a smooth loss under an L1 term, at one lambda after another. It solves for a working
// set of coefficients, on a copy of their columns. One pass over all columns then checks the
// solutions of several lambdas, and picks the next set.
class LassoPath {
 public:
  enum class Care {
    kExact,
    // A Hessian serves while it changes little, and least squares is solved from it alone.
    kReusingHessians,
  };

  static bool Suits(const Problem& problem);
  // How many lambdas to give at once.
  static size_t Batch(const Problem& problem);
  // The most numbers that one path's working set holds, and those that outlast a call of Follow.
  static double Numbers(const Problem& problem);
  static double KeptNumbers(const Problem& problem);

  // `problem` outlives this, and `fit` is a column of its targets.
  LassoPath(const Problem& problem, Index fit, Coefficients start, Care care);
  LassoPath(LassoPath&&) noexcept;
  ~LassoPath();

  // The lambdas are above zero. Each starts from the solution before it.
  std::vector<Solution> Follow(std::span<const double> lambdas, const Stopping& stopping);

 private:
  class WorkingSet;

  void ChooseWorkingSet(size_t least_size);
  // How many of the first solutions are also those of the whole problem. It moves this path to
  // the one after them, or to the last.
  size_t CountOptimal(const std::vector<Solution>& solutions, std::span<const double> lambdas);

  const Problem& problem_;
  Index fit_;
  Care care_;
  Coefficients coefficients_;
  Coefficients gradient_;  // of the loss; empty until it is needed
  std::unique_ptr<WorkingSet> working_set_;
};

}  // namespace linserve
