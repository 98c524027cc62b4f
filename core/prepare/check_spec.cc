#include <algorithm>
#include <cmath>

#include "core/base/fault.h"
#include "core/data/spelling.h"
#include "core/loss/family.h"
#include "core/prepare/check_spec.h"
#include "core/prepare/input_checks.h"

namespace linserve {
namespace {

constexpr size_t kMostLambdas = 200;
constexpr uint32_t kMostFolds = 1000;

bool IsPositive(double value) { return value > 0 && std::isfinite(value); }

absl::Status CheckLossSpec(const LossSpec& loss) {
  RETURN_IF_ERROR(CheckFamily(loss));
  if (loss.balance_classes && !loss.class_weights.empty()) {
    return InvalidArgument("class weights are either balanced or given by label, not both");
  }
  for (const auto& [label, weight] : loss.class_weights) {
    if (!(weight >= 1e-100 && weight <= 1e100)) {
      return InvalidArgument("the weight of class {} is {}: it must be from 1e-100 to 1e100",
                             Quoted(label), weight);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPenaltySpec(const PenaltySpec& penalty) {
  if (penalty.lambdas.size() > kMostLambdas) {
    return InvalidArgument("{} values of lambda are too many: the limit is {}",
                           penalty.lambdas.size(), kMostLambdas);
  }
  for (const double lambda : penalty.lambdas) {
    if (lambda < 0) return InvalidArgument("lambda is {}: it must not be negative", lambda);
    if (!(lambda <= 1e150)) return InvalidArgument("lambda is {}: it must be 0 to 1e150", lambda);
  }
  if (!(penalty.l1_ratio >= 0 && penalty.l1_ratio <= 1)) {
    return InvalidArgument("the L1 ratio is {}: it must be from 0 to 1", penalty.l1_ratio);
  }
  return absl::OkStatus();
}

absl::Status CheckSolverSpec(const SolverSpec& solver, const Family& family) {
  if (solver.tolerance && !(*solver.tolerance > 0 && *solver.tolerance < 1)) {
    return InvalidArgument("the tolerance is {}: it must be between 0 and 1", *solver.tolerance);
  }
  if (solver.max_iterations == 0U) return InvalidArgument("the iteration limit must be at least 1");
  if (solver.batch_size == 0U) return InvalidArgument("the batch size must be at least 1");
  if (solver.learning_rate && !IsPositive(*solver.learning_rate)) {
    return InvalidArgument("the learning rate is {}: it must be above zero", *solver.learning_rate);
  }
  if (solver.learning_rate && solver.kind == SolverKind::kUnspecified) {
    return InvalidArgument("a learning rate needs the solver to be gradient descent or SGD");
  }
  if (solver.batch_size && solver.kind != SolverKind::kSgd) {
    return InvalidArgument("a batch size needs the solver to be SGD");
  }
  if (family.shape == LossShape::kPerceptron && solver.kind != SolverKind::kUnspecified) {
    return InvalidArgument("the perceptron loss has its own algorithm: leave the solver unset");
  }
  return absl::OkStatus();
}

absl::Status CheckValidationSpec(const ValidationSpec& validation) {
  const auto& [method, folds, fraction, group, time, seed, select] = validation;
  if (folds && (*folds < 2 || *folds > kMostFolds)) {
    return InvalidArgument("{} folds: there must be from 2 to {}", *folds, kMostFolds);
  }
  if (fraction && !(*fraction > 0 && *fraction < 1)) {
    return InvalidArgument("the holdout fraction is {}: it must be between 0 and 1", *fraction);
  }
  const bool open = method == ValidationMethod::kUnspecified;
  if (folds && (fraction || !(open || method == ValidationMethod::kKFold))) {
    return InvalidArgument("a number of folds goes only with k-fold validation");
  }
  if (fraction && !(open || method == ValidationMethod::kHoldout)) {
    return InvalidArgument("a holdout fraction goes only with validation by a holdout");
  }
  if (!group.empty() && !time.empty()) {
    return InvalidArgument("folds follow a group column or a time column, not both");
  }
  if (method == ValidationMethod::kLeaveOneOut && !(group.empty() && time.empty())) {
    return InvalidArgument("leave-one-out cannot follow a group or time column: use k-fold");
  }
  return absl::OkStatus();
}

absl::Status CheckOffsets(const Spec& spec, const Family& family) {
  if (family.linked_squares() && (spec.has_offsets() || spec.targets.size() > 1)) {
    return Refusal(FaultReason::kSpec,
                   "the squared loss under a link takes one target, and no exposure or offset")
        .Try("name a loss with that link", "loss.kind",
             family.log_link ? "LOSS_POISSON" : "LOSS_BINOMIAL");
  }
  if (!spec.exposure_column.empty() && !family.multiplicative()) {
    return InvalidArgument(
        "an exposure multiplies the prediction, so it needs the log link, as the poisson loss has, "
        "or a log target");
  }
  if (spec.has_offsets() && family.shape == LossShape::kPerceptron) {
    return InvalidArgument("the perceptron takes no offset");
  }
  return absl::OkStatus();
}

absl::Status CheckSteering(const FeatureSpec& spec) {
  if (spec.max_terms == 0U || spec.max_order == 0U) {
    return InvalidArgument("the most terms, and the most columns in a term, must be at least 1");
  }
  if (spec.automatic || (!spec.max_terms && !spec.max_order && spec.no_interact.empty()))
    return absl::OkStatus();
  return Refusal(FaultReason::kSpec, "limits on terms and interactions steer automatic features")
      .Try("ask for those", "features.automatic", "auto");
}

absl::Status CheckInferenceSpec(const Spec& spec) {
  const InferenceSpec& inference = spec.inference;
  if (!inference.cluster_column.empty() && !inference.automatic() &&
      inference.errors != StandardErrors::kHc1) {
    return InvalidArgument("clustered errors are of the kind HC1: leave the kind of errors unset");
  }
  if (!inference.second_cluster_column.empty() &&
      (inference.cluster_column.empty() ||
       inference.cluster_column == inference.second_cluster_column)) {
    return InvalidArgument("a second column of clusters needs a first one of another name");
  }
  if (inference.weights_are != WeightMeaning::kUnspecified && spec.weight_column.empty()) {
    return Refusal(FaultReason::kSpec, "the weights are given a meaning, but there are none")
        .Try("name their column", "weight_column");
  }
  if (!inference.demands_errors()) return absl::OkStatus();
  if (spec.features.automatic || spec.features.has_directions()) {
    return Refusal(FaultReason::kSpec, "a fit with {} has no standard errors to choose or cluster",
                   spec.features.automatic ? "automatic features" : "monotone constraints");
  }
  const std::vector<double>& lambdas = spec.penalty.lambdas;
  if (lambdas.empty() ? !spec.absorb_columns.empty() : std::ranges::max(lambdas) == 0)
    return absl::OkStatus();
  return Refusal(FaultReason::kSpec, "a penalised fit has no standard errors to choose or cluster")
      .Try("train without a penalty", "penalty.lambdas", "0");
}

// What in a spec cannot go with absorbed columns, or nothing.
std::string ObstacleToAbsorbing(Spec spec, const Family& family) {
  if (family.linked_squares()) return "a link";
  const bool poisson = family.counts() && family.parameter == nullptr;
  if (!poisson && !family.quadratic() && spec.loss.kind != LossKind::kUnspecified) {
    return fmt::format("the {} loss, but only with the squared and poisson losses", family.name);
  }
  if (spec.targets.size() > 1) return "several targets";
  if (std::ranges::any_of(spec.penalty.lambdas, [](double lambda) { return lambda > 0; }) ||
      spec.penalty.l1_ratio > 0) {
    return "a penalty";
  }
  if (spec.features.automatic) return "automatic features";
  if (spec.features.has_directions()) return "monotone constraints";
  if (spec.features.intercept == false) return "a fit that has no intercept";
  if (spec.solver.kind != SolverKind::kUnspecified) return "gradient descent or SGD";
  if (spec.inference.errors == StandardErrors::kHc3) return "HC3 errors";
  for (FeatureMapSpec& map : spec.features.maps) {
    const auto* options = map.Choices().options;
    if (options != nullptr && options->size() > 1) return "a choice of degrees or counts";
  }
  const ValidationSpec none{.group_column = spec.validation.group_column,
                            .seed = spec.validation.seed};
  return spec.validation == none ? "" : "validation";
}

absl::Status CheckAbsorbing(const Spec& spec, const Family& family) {
  if (spec.absorb_columns.empty()) return absl::OkStatus();
  const std::string obstacle = ObstacleToAbsorbing(spec, family);
  if (obstacle.empty()) return absl::OkStatus();
  return Refusal(FaultReason::kSpec, "columns cannot be absorbed with {}", obstacle);
}

}  // namespace

absl::Status CheckSpec(const Spec& spec) {
  RETURN_IF_ERROR(CheckInputsAndFeatures(spec));
  RETURN_IF_ERROR(CheckSteering(spec.features));
  RETURN_IF_ERROR(CheckLossSpec(spec.loss));
  RETURN_IF_ERROR(CheckPenaltySpec(spec.penalty));
  const Family family(spec.loss);
  RETURN_IF_ERROR(CheckSolverSpec(spec.solver, family));
  RETURN_IF_ERROR(CheckOffsets(spec, family));
  RETURN_IF_ERROR(CheckAbsorbing(spec, family));
  RETURN_IF_ERROR(CheckInferenceSpec(spec));
  return CheckValidationSpec(spec.validation);
}

}  // namespace linserve
