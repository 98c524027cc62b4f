#include "core/model/error_plan.h"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "core/model/roles.h"

namespace linserve {

std::string ErrorPlan::Description() const {
  constexpr std::array kNames = {"classical", "robust (HC0)", "robust (HC1)", "robust (HC2)",
                                 "robust (HC3)"};
  if (clusters.empty()) return kNames.at(static_cast<size_t>(sandwich));
  return fmt::format("clustered by {}", fmt::join(clusters, " and "));
}

ErrorPlan PlanErrors(const Spec& spec) {
  const InferenceSpec& asked = spec.inference;
  std::vector<std::string> groups = GroupColumnsOf(spec);
  if (!groups.empty() && (asked.automatic() || !asked.cluster_column.empty()))
    return {.sandwich = Sandwich::kHc1, .clusters = std::move(groups)};
  switch (asked.errors) {
    case StandardErrors::kClassical:
      return {};
    case StandardErrors::kHc0:
      return {Sandwich::kHc0};
    case StandardErrors::kHc1:
      return {Sandwich::kHc1};
    case StandardErrors::kHc3:
      return {Sandwich::kHc3};
    case StandardErrors::kUnspecified:
      break;
  }
  // A class's variance follows from its probability. Any other target's must be measured.
  if (spec.task == Task::kClassification && WeightsAreCounts(spec) && !spec.has_class_weights())
    return {};
  // These two have no leverages.
  const bool plain = spec.loss.multiclass == Multiclass::kSoftmax || !spec.absorb_columns.empty();
  return {plain ? Sandwich::kHc1 : Sandwich::kHc2};
}

}  // namespace linserve
