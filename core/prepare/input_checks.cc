#include "core/prepare/input_checks.h"

#include <algorithm>
#include <set>

#include "core/base/fault.h"
#include "core/data/spelling.h"
#include "core/model/decision.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

absl::Status CheckDistinctNames(const std::vector<std::string>& names, std::string_view field) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty()) return InvalidArgument("{} holds an empty column name", field);
    if (!seen.insert(name).second) return InvalidArgument("{} names {} twice", field, Quoted(name));
  }
  return absl::OkStatus();
}

absl::Status CheckColumnRoles(const Spec& spec) {
  if (spec.targets.empty())
    return Refusal(FaultReason::kSpec, "the spec names no target")
        .Try("name the column to predict", "targets");
  RETURN_IF_ERROR(CheckDistinctNames(spec.targets, "targets"));
  const std::vector<RoleColumn> roles = RolesOf(spec);
  for (const std::string& target : spec.targets) {
    for (const RoleColumn& column : roles) {
      // Validation may well group or order the rows by their target.
      const bool clashes = column.role == ColumnRole::kWeight ||
                           column.role == ColumnRole::kAbsorb || column.use == InputUse::kNumbers;
      if (column.name != target || !clashes) continue;
      return InvalidArgument("{} cannot be both a target and {}", Quoted(target), column.purpose);
    }
    if (std::ranges::count(spec.inputs.drop, target) > 0) {
      return InvalidArgument("{} cannot be both a target and dropped", Quoted(target));
    }
  }
  RETURN_IF_ERROR(CheckDistinctNames(spec.absorb_columns, "absorb_columns"));
  for (const std::string& name : spec.absorb_columns) {
    const auto declared = std::ranges::find(spec.inputs.columns, name, &ColumnSpec::name);
    const bool category =
        declared == spec.inputs.columns.end() || declared->type == ColumnType::kCategory;
    if (category && std::ranges::count(spec.inputs.drop, name) == 0 &&
        name != spec.exposure_column && name != spec.offset_column)
      continue;
    return InvalidArgument("{} is absorbed, so it must be an input of categories", Quoted(name));
  }
  std::vector<std::string> declared;
  for (const ColumnSpec& column : spec.inputs.columns) {
    declared.push_back(column.name);
    if (column.levels.empty() || column.type == ColumnType::kCategory) continue;
    return InvalidArgument("column {} is given levels, so it must be declared a category",
                           Quoted(column.name));
  }
  return CheckDistinctNames(declared, "inputs.columns");
}

absl::Status CheckDerivedColumns(const std::vector<DerivedColumn>& columns) {
  std::vector<std::string> names;
  for (const DerivedColumn& derived : columns) {
    names.push_back(derived.name);
    if (derived.operation == Operation::kUnspecified) {
      return InvalidArgument("derived column {} has no operation", Quoted(derived.name));
    }
    const bool unary = derived.operation == Operation::kLog;
    if (derived.left.empty() || derived.right.empty() != unary) {
      return InvalidArgument("derived column {} needs {}", Quoted(derived.name),
                             unary ? "`left` alone" : "both `left` and `right`");
    }
  }
  return CheckDistinctNames(names, "features.derived");
}

}  // namespace

absl::Status CheckInputsAndFeatures(const Spec& spec) {
  RETURN_IF_ERROR(CheckColumnRoles(spec));
  RETURN_IF_ERROR(CheckDerivedColumns(spec.features.derived));
  for (const FeatureMapSpec& map : spec.features.maps) {
    RETURN_IF_ERROR(CheckDistinctNames(map.columns, "a feature map"));
    RETURN_IF_ERROR(std::visit([](const auto& kind) { return kind.Check(); }, map.kind));
  }
  return CheckDecision(spec.decision);
}

}  // namespace linserve
