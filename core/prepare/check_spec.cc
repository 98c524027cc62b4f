#include <cmath>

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

absl::Status CheckInferenceSpec(const InferenceSpec& inference) {
  const bool plain =
      inference.errors == StandardErrors::kUnspecified || inference.errors == StandardErrors::kHc1;
  if (!inference.cluster_column.empty() && !plain) {
    return InvalidArgument("clustered errors are of the kind HC1: leave the kind of errors unset");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSpec(const Spec& spec) {
  RETURN_IF_ERROR(CheckInputsAndFeatures(spec));
  RETURN_IF_ERROR(CheckLossSpec(spec.loss));
  RETURN_IF_ERROR(CheckPenaltySpec(spec.penalty));
  const Family family(spec.loss);
  RETURN_IF_ERROR(CheckSolverSpec(spec.solver, family));
  RETURN_IF_ERROR(CheckOffsets(spec, family));
  RETURN_IF_ERROR(CheckInferenceSpec(spec.inference));
  return CheckValidationSpec(spec.validation);
}

}  // namespace linserve
