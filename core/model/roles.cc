#include "core/model/roles.h"

namespace linserve {

std::vector<RoleColumn> RolesOf(const Spec& spec) {
  std::vector<RoleColumn> roles;
  const auto add = [&](const std::string& name, ColumnRole role, InputUse use,
                       const char* purpose) {
    if (!name.empty())
      roles.push_back({.name = name, .role = role, .use = use, .purpose = purpose});
  };
  for (const std::string& name : spec.targets)
    add(name, ColumnRole::kTarget, InputUse::kNone, "a target");
  add(spec.weight_column, ColumnRole::kWeight, InputUse::kNone, "the row weights");
  add(spec.exposure_column, ColumnRole::kExposure, InputUse::kNumbers, "the exposures");
  add(spec.offset_column, ColumnRole::kOffset, InputUse::kNumbers, "the offsets");
  add(spec.validation.group_column, ColumnRole::kGroup, InputUse::kNone, "the validation groups");
  add(spec.validation.time_column, ColumnRole::kTime, InputUse::kFeatures, "the validation's time");
  add(spec.inference.cluster_column, ColumnRole::kCluster, InputUse::kNone, "the clusters");
  return roles;
}

}  // namespace linserve
