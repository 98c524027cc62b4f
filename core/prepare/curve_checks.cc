#include "core/prepare/curve_checks.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "core/base/fault.h"
#include "core/data/spelling.h"
#include "core/loss/family.h"

namespace linserve {
namespace {

// Both need Newton's method on a single fit.
absl::Status CheckNewtonApplies(const TrainingData& data, const Family& family,
                                std::string_view what) {
  const Spec& spec = data.spec;
  // Automatic features round the quantile loss's corner off.
  if (!family.smooth() && !(spec.features.automatic && family.regresses)) {
    return Refusal(FaultReason::kSpec, "{} need a smooth loss, and the {} loss is not", what,
                   family.name);
  }
  if (spec.targets.size() > 1) {
    return Refusal(FaultReason::kSpec, "{} take one target: train a model for each", what);
  }
  if (spec.penalty.l1_ratio > 0) return Refusal(FaultReason::kSpec, "{} take no L1 penalty", what);
  if (spec.solver.kind != SolverKind::kUnspecified) {
    return Refusal(FaultReason::kSpec, "{} cannot be fitted by gradient descent or SGD", what);
  }
  return absl::OkStatus();
}

absl::Status CheckAutomatic(const TrainingData& data, const Family& family) {
  const Spec& spec = data.spec;
  RETURN_IF_ERROR(CheckNewtonApplies(data, family, "automatic features"));
  const auto refuse = [](std::string_view why) {
    return Refusal(FaultReason::kSpec, "automatic features {}", why);
  };
  if (!family.smooth() && spec.features.has_directions())
    return refuse("take no monotone columns under the quantile loss");
  if (!spec.penalty.lambdas.empty())
    return refuse("choose each term's penalty, and take no lambda");
  if (spec.features.intercept == false) return refuse("need an intercept");
  if (spec.loss.calibrate) return refuse("cannot be calibrated: use the logistic loss");
  if (spec.validation.method == ValidationMethod::kLeaveOneOut) {
    return refuse("are validated on a holdout or on k folds, and not by leaving one out");
  }
  return absl::OkStatus();
}

// Whether the solver can order the coefficients of a map's features.
bool TakesDirection(const FeatureMapSpec& map) {
  const bool table = std::holds_alternative<SplineSpec>(map.kind) ||
                     std::holds_alternative<BinsSpec>(map.kind) ||
                     std::holds_alternative<InteractionSpec>(map.kind);
  const auto* polynomial = std::get_if<PolynomialSpec>(&map.kind);
  return table || (polynomial != nullptr && std::ranges::max(polynomial->degrees) == 1);
}

absl::Status CheckDirection(const TrainingData& data, const std::string& name) {
  const FeatureSpec& spec = data.spec.features;
  const auto refuse = [&](const std::string& why) {
    return Refusal(FaultReason::kSpec, "the score cannot be made monotone in column {}: {}",
                   Quoted(name), why)
        .In(name);
  };
  const auto input = std::ranges::find(data.schema, name, &InputColumn::name);
  const bool derived = std::ranges::count(spec.derived, name, &DerivedColumn::name) > 0;
  if (!derived && input == data.schema.end()) return refuse("it is not an input");
  if (!derived && input->type != ColumnType::kNumber) return refuse("it is not a number");
  if (std::ranges::count(spec.increasing, name) > 0 &&
      std::ranges::count(spec.decreasing, name) > 0) {
    return refuse("it is both increasing and decreasing");
  }
  for (const DerivedColumn& other : spec.derived) {
    if (other.left != name && other.right != name) continue;
    return refuse(fmt::format("it also acts through the derived column {}", Quoted(other.name)));
  }
  for (const FeatureMapSpec& map : spec.maps) {
    if (std::ranges::count(map.columns, name) == 0 || TakesDirection(map)) continue;
    return refuse(fmt::format(
        "it is in {}; {}", std::visit([](const auto& kind) { return kind.kName; }, map.kind),
        spec.automatic ? "leave its curve to the automatic features" : "give it a spline instead"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCurvesAndDirections(const TrainingData& data) {
  const FeatureSpec& spec = data.spec.features;
  if (!spec.automatic && !spec.has_directions()) return absl::OkStatus();
  LossSpec loss = data.spec.loss;
  ResolveFamily(data.classes.size(), loss);
  const Family family(loss);
  if (spec.automatic) RETURN_IF_ERROR(CheckAutomatic(data, family));
  if (!spec.has_directions()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckNewtonApplies(data, family, "monotone constraints"));
  if (data.classes.size() > 2 || family.softmax()) {
    return Refusal(FaultReason::kSpec,
                   "monotone constraints need one score: a regression, or two classes");
  }
  for (const std::string& name : spec.increasing) RETURN_IF_ERROR(CheckDirection(data, name));
  for (const std::string& name : spec.decreasing) RETURN_IF_ERROR(CheckDirection(data, name));
  return absl::OkStatus();
}

}  // namespace linserve
