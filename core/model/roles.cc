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
  add(spec.inference.second_cluster_column, ColumnRole::kCluster, InputUse::kNone, "the clusters");
  for (const std::string& name : spec.absorb_columns)
    add(name, ColumnRole::kAbsorb, InputUse::kFeatures, "absorbed");
  for (const std::string& name : spec.control_columns)
    add(name, ColumnRole::kControl, InputUse::kFeatures, "a control");
  return roles;
}

std::vector<std::string> GroupColumnsOf(const Spec& spec) {
  const std::string& first = spec.inference.cluster_column;
  std::vector<std::string> columns = {first.empty() ? spec.validation.group_column : first,
                                      spec.inference.second_cluster_column};
  std::erase(columns, "");
  return columns;
}

WeightMeaning MeaningOfWeights(const Spec& spec) {
  if (spec.inference.weights_are != WeightMeaning::kUnspecified) return spec.inference.weights_are;
  // Only earlier releases left the meaning of a column unset.
  return spec.weight_column.empty() ? WeightMeaning::kSampling : WeightMeaning::kFrequency;
}

}  // namespace linserve
