#pragma once

#include <functional>
#include <vector>

#include "core/design/design.h"
#include "core/validate/validator.h"

// The automatic search for lambda. It goes in half decades: step s is lambda = 10^(s / 2).
namespace linserve {

// Where to look, from the scale of the features. Each is a step.
struct LambdaRange {
  int highest;
  int start;
  // Down to here the validation error may be level only because the penalty still hides features.
  int thorough;
  int lowest;
};

LambdaRange RangeFor(const Design& design);

// Every lambda of the range, descending.
std::vector<double> AllLambdas(const LambdaRange& range);

// Walks down from the start, and then up, for as long as the best lambda is at an end. Returns the
// trials by descending lambda.
std::vector<Trial> WalkLambdas(const LambdaRange& range,
                               const std::function<Trial(double lambda)>& attempt,
                               const Watch& watch);

// For an L1 penalty: the lambdas that cut each step into five where coefficients enter, from the
// largest to one step past the best.
std::vector<double> FinerLambdas(const std::vector<Trial>& trials);

// The best trial or, by the one-standard-error rule, the first whose error is within that of it.
std::vector<Trial>::const_iterator SelectedTrial(const std::vector<Trial>& trials,
                                                 Selection select);

// The first trial of least validation error.
std::vector<Trial>::const_iterator BestTrial(const std::vector<Trial>& trials);

}  // namespace linserve
