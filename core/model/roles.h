#pragma once

#include <string>
#include <vector>

#include "core/model/spec.h"

namespace linserve {

// What a column is for. The values are those of the API's ColumnRole.
enum class ColumnRole {
  kUnspecified,
  kInput,
  kTarget,
  kWeight,
  kExposure,
  kOffset,
  kGroup,
  kTime,
  kCluster,
  kAbsorb,
  kControl,
};

// How a column in some role relates to the model's inputs.
enum class InputUse {
  kNone,      // only training and evaluation read it, unless it is named as an input
  kFeatures,  // it gives features too, unless it is dropped
  kNumbers,   // prediction needs its numbers, but it gives no feature unless it is so named
};

struct RoleColumn {
  std::string name;
  ColumnRole role = ColumnRole::kUnspecified;
  InputUse use = InputUse::kNone;
  const char* purpose = "";  // for messages, such as "the row weights"
};

// The columns that a spec gives a role. Any other is an input, unless it is dropped.
std::vector<RoleColumn> RolesOf(const Spec& spec);

// The columns whose groups of rows may depend on each other: the clusters, or else the validation
// groups.
std::vector<std::string> GroupColumnsOf(const Spec& spec);

// What the weights of a resolved spec are. Without any, what they would be.
WeightMeaning MeaningOfWeights(const Spec& spec);

// Whether a row is as many observations as it weighs, class weights aside.
inline bool WeightsAreCounts(const Spec& spec) {
  return spec.weight_column.empty() || MeaningOfWeights(spec) == WeightMeaning::kFrequency;
}

}  // namespace linserve
