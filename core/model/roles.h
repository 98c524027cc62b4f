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
};

// How a column in some role relates to the model's inputs.
enum class InputUse {
  kNone,      // only training and evaluation read it
  kFeatures,  // it gives features too, unless it is dropped
  kNumbers,   // prediction needs its numbers, but it gives no feature
};

struct RoleColumn {
  std::string name;
  ColumnRole role = ColumnRole::kUnspecified;
  InputUse use = InputUse::kNone;
  const char* purpose = "";  // for messages, such as "the row weights"
};

// The columns that a spec gives a role. Any other is an input, unless it is dropped.
std::vector<RoleColumn> RolesOf(const Spec& spec);

}  // namespace linserve
