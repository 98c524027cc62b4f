#pragma once

#include <span>
#include <vector>

#include "core/base/limits.h"
#include "core/linalg/matrix.h"
#include "core/model/model.h"

namespace linserve {

// A model's features, with the levels that only new rows have.
struct GrownFeatures {
  Schema schema;  // with the new counts of levels, and ranges that cover the new rows
  FeatureSet features;
  std::vector<Index> places;  // where each of the model's own features now is
};

// `inputs` is bound to the model's schema. Rows of weight zero bring nothing.
absl::StatusOr<GrownFeatures> WithNewLevels(const Model& model, const Table& inputs,
                                            std::span<const double> weights, const Limits& limits);

}  // namespace linserve
