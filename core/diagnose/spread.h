#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/model/uncertainty.h"
#include "core/prepare/training_data.h"

namespace linserve {

// A row's error, as ResidualQuantiles defines it.
struct Residual {
  uint32_t row = 0;
  double prediction = 0;
  double value = 0;
  double weight = 0;
};

// What the size of residuals clearly depends on. Where it depends on nothing, about one sample in a
// hundred seems to.
struct Spread {
  std::vector<SpreadTerm> terms;  // the inputs that tell more than the prediction does
  bool uneven = false;            // whether there are any, or the prediction tells
};

Spread FitSpread(const TrainingData& data, std::span<const Residual> residuals);

}  // namespace linserve
