#include "core/prepare/targets.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/data/string_typing.h"
#include "core/loss/family.h"
#include "core/model/decision.h"
#include "core/model/read_responses.h"

namespace linserve {
namespace {

constexpr double kFewestRowsInClass = 5;
constexpr size_t kFewTargetValues = 10;

ColumnType DeclaredTargetType(const Spec& spec, const std::string& name) {
  const auto found = std::ranges::find(spec.inputs.columns, name, &ColumnSpec::name);
  return found == spec.inputs.columns.end() ? ColumnType::kUnspecified : found->type;
}

// The distinct values that have weight, sorted, or none if they are many or not all whole.
std::vector<double> FewWholeValues(std::span<const double> values,
                                   std::span<const double> weights) {
  std::vector<double> distinct;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0 || std::isnan(values[row])) continue;
    if (std::ranges::count(distinct, values[row]) > 0) continue;
    distinct.push_back(values[row]);
    if (distinct.size() > kFewTargetValues || values[row] != std::trunc(values[row])) return {};
  }
  std::ranges::sort(distinct);
  return distinct;
}

absl::Status CheckLabelsAreNotNumbers(const Column& target, const Converter& converter,
                                      std::span<const double> weights) {
  ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(target, false));
  const Levels levels = CountLevels(cells, weights);
  if (const auto example = ExampleWithUnit(levels)) {
    return Refusal(FaultReason::kColumnType, "target {} holds numbers with a unit, such as {}",
                   Quoted(target.name), Quoted(*example))
        .In(target.name)
        .Try("remove the unit")
        .Try("classify it", "task", "TASK_CLASSIFICATION");
  }
  if (JudgeStrings(levels) != StringKind::kMostlyNumbers) return absl::OkStatus();
  const std::optional<size_t> row = FirstOddRow(cells, levels);
  if (!row) return absl::OkStatus();
  const size_t number = converter.RowNumber(*row);
  const std::string& cell = cells.dictionary[cells.codes[*row]];
  return Refusal(FaultReason::kColumnType, "target {} is mostly numbers, but {} holds {}",
                 Quoted(target.name), RowName(number), Quoted(cell))
      .In(target.name)
      .At(number)
      .Try("correct the cell")
      .Try("mark it as missing", "inputs.missing_markers", cell)
      .Try("classify the target", "task", "TASK_CLASSIFICATION");
}

// What in a spec suits only a regression, or null.
const char* RegressionOnlySetting(const Spec& spec) {
  if (!TraitsOf(spec.loss.kind).classifies) return "this loss";
  if (spec.loss.log_target) return "a log target";
  if (spec.loss.link != LinkKind::kUnspecified) return "a link";
  if (!spec.absorb_columns.empty()) return "absorbing a column";
  return spec.exposure_column.empty() ? nullptr : "an exposure";
}

absl::StatusOr<Task> InferTask(const Column& target, const Converter& converter, const Spec& spec,
                               std::span<const double> weights) {
  if (!TraitsOf(spec.loss.kind).regresses) return Task::kClassification;
  if (spec.targets.size() > 1 || RegressionOnlySetting(spec) != nullptr) return Task::kRegression;
  const ColumnType declared = DeclaredTargetType(spec, target.name);
  if (declared == ColumnType::kCategory || declared == ColumnType::kText) {
    return Task::kClassification;
  }
  if (std::holds_alternative<Strings>(target.cells) && declared != ColumnType::kNumber) {
    RETURN_IF_ERROR(CheckLabelsAreNotNumbers(target, converter, weights));
    return Task::kClassification;
  }
  ASSIGN_OR_RETURN(const Numbers numbers, converter.ToNumbers(target));
  const std::vector<double> values = FewWholeValues(numbers.values, weights);
  const bool binary = !values.empty() && (std::ranges::includes(std::array{0.0, 1.0}, values) ||
                                          std::ranges::includes(std::array{-1.0, 1.0}, values));
  return binary ? Task::kClassification : Task::kRegression;
}

absl::Status TakeResponses(const Table& table, const std::vector<double>& weights,
                           TrainingData& data) {
  const Spec& spec = data.spec;
  ASSIGN_OR_RETURN(TableResponses read,
                   ReadResponses(table, spec, weights, {.numeric = data.numeric_classes}));
  if (read.active.empty()) {
    if (read.left_out.without_exposure > 0) {
      return InvalidArgument("every exposure in column {} is zero", Quoted(spec.exposure_column));
    }
    return read.left_out.without_target > 0
               ? InvalidArgument("no row has a value for the target {}", QuotedList(spec.targets))
               : InvalidArgument("every weight in column {} is zero", Quoted(spec.weight_column));
  }
  read.left_out.Warn(spec, data.warnings);
  data.responses = std::move(read.responses);
  data.active = std::move(read.active);
  data.classes = std::move(read.found_classes);
  return absl::OkStatus();
}

const char* ClassificationOnlySetting(const Spec& spec) {
  if (spec.loss.multiclass != Multiclass::kUnspecified) return "a multiclass scheme";
  if (spec.loss.positive_class) return "a positive class";
  if (!spec.loss.class_weights.empty() || spec.loss.balance_classes) return "weighting classes";
  if (spec.loss.calibrate) return "calibration";
  if (spec.decision.threshold || !spec.decision.costs.empty()) return "a threshold or cost";
  return TraitsOf(spec.loss.kind).regresses ? nullptr : "this loss";
}

// Whether the logistic loss is asked of numbers from 0 to 1 that are no labels.
bool HoldsProportions(const Column& target, const Converter& converter, Spec spec) {
  if (spec.loss.kind != LossKind::kLogistic || spec.task == Task::kClassification) return false;
  spec.loss.kind = LossKind::kBinomial;
  const ColumnType declared = DeclaredTargetType(spec, target.name);
  if (ClassificationOnlySetting(spec) != nullptr || !HoldsNumbers(target) ||
      declared == ColumnType::kCategory) {
    return false;
  }
  const Buffer<double> values = converter.ToNumbers(target).value_or(Numbers()).values;
  return std::ranges::none_of(values, [](double y) { return y < 0 || y > 1; }) &&
         std::ranges::any_of(values, [](double y) { return y > 0 && y < 1; });
}

absl::Status ReadValues(const Table& table, const std::vector<double>& weights,
                        TrainingData& data) {
  if (const char* setting = ClassificationOnlySetting(data.spec)) {
    return Refusal(FaultReason::kSpec, "{} needs a classifier, but the target {} is regressed",
                   setting, QuotedList(data.spec.targets))
        .Try("classify it", "task", "TASK_CLASSIFICATION");
  }
  RETURN_IF_ERROR(TakeResponses(table, weights, data));
  const FamilyTraits& family = TraitsOf(data.spec.loss.kind);
  for (Index k = 0; (family.log_link || family.logit_link) && k < data.responses.targets.cols();
       ++k) {
    if (data.responses.targets.col(k).maxCoeff() > 0) continue;
    return InvalidArgument("target {} is 0 in every row, so the {} loss has no rate to fit",
                           Quoted(data.spec.targets[k]), family.name);
  }
  return absl::OkStatus();
}

void WarnOfFewValues(TrainingData& data) {
  const size_t distinct =
      FewWholeValues(Span(data.responses.targets.col(0)), data.weights()).size();
  if (distinct < 2) return;
  double rows = 0;
  for (const double weight : data.weights()) rows += RowsStoodFor(weight);
  if (rows < 2.0 * distinct) return;
  data.warnings.push_back({WarningReason::kFewTargetValues,
                           fmt::format("target {} has only {} whole values and was regressed",
                                       Quoted(data.spec.targets[0]), distinct),
                           data.spec.targets,
                           {{"if they are labels, classify it", "task", "TASK_CLASSIFICATION"}}});
}

void WarnOfRareClasses(TrainingData& data) {
  std::vector<double> counts(data.classes.size());
  for (const uint32_t row : data.active)
    counts[data.ClassOf(row)] += RowsStoodFor(data.weights()[row]);
  std::vector<std::string> rare;
  for (size_t k = 0; k < counts.size(); ++k) {
    if (counts[k] < kFewestRowsInClass) rare.push_back(data.classes[k]);
  }
  if (rare.empty()) return;
  data.warnings.push_back(
      {WarningReason::kRareClass,
       fmt::format("target {} has fewer than {} rows of {} {}, too few to learn or validate well",
                   Quoted(data.spec.targets[0]), kFewestRowsInClass,
                   rare.size() == 1 ? "the class" : "each of the classes", QuotedList(rare)),
       data.spec.targets});
}

absl::Status ReadClasses(const Table& table, const Column& target,
                         const std::vector<double>& weights, const Limits& limits,
                         TrainingData& data) {
  if (const char* setting = RegressionOnlySetting(data.spec)) {
    return InvalidArgument("{} needs a regression, but the target {} is classified", setting,
                           Quoted(target.name));
  }
  const Converter converter(table, data.spec.inputs.missing_markers);
  const bool declared_number = DeclaredTargetType(data.spec, target.name) == ColumnType::kNumber;
  if (declared_number) RETURN_IF_ERROR(converter.ToNumbers(target).status());
  data.numeric_classes = declared_number || HoldsNumbers(target);
  RETURN_IF_ERROR(TakeResponses(table, weights, data));
  if (data.classes.size() < 2) {
    return InvalidArgument("target {} has only one class, {}; a classifier needs at least two",
                           Quoted(target.name), Quoted(data.classes[0]));
  }
  if (data.classes.size() > limits.classes) {
    return Refusal(FaultReason::kTooManyClasses, "target {} has {} classes, and the limit is {}",
                   Quoted(target.name), data.classes.size(), limits.classes)
        .In(target.name)
        .Try("if it is a quantity, regress it", "task", "TASK_REGRESSION");
  }
  const bool several_scores =
      data.classes.size() > 2 || data.spec.loss.multiclass == Multiclass::kSoftmax;
  if (several_scores && data.responses.has_offsets()) {
    return InvalidArgument(
        "an offset needs a classifier with one score, but this has one for each of {} classes",
        data.classes.size());
  }
  WarnOfRareClasses(data);
  return absl::OkStatus();
}

// Checks the spec's labels, and spells them as the classes are.
absl::Status RespellLabels(TrainingData& data) {
  const ClassList classes{data.classes, data.numeric_classes};
  const auto respell = [&](std::string& label, std::string_view role) {
    ASSIGN_OR_RETURN(const size_t position, classes.Require(label, role));
    label = data.classes[position];
    return absl::OkStatus();
  };
  LossSpec& loss = data.spec.loss;
  if (loss.positive_class) {
    if (data.classes.size() != 2) {
      return InvalidArgument("a positive class needs two classes, but there are {}",
                             data.classes.size());
    }
    RETURN_IF_ERROR(respell(*loss.positive_class, "the positive class"));
  }
  std::map<std::string, double> class_weights;
  for (const auto& [given, weight] : loss.class_weights) {
    std::string label = given;
    RETURN_IF_ERROR(respell(label, "the weighted class"));
    if (!class_weights.emplace(label, weight).second) {
      return InvalidArgument("class {} is given two weights", Quoted(label));
    }
  }
  loss.class_weights = std::move(class_weights);
  RETURN_IF_ERROR(
      DecisionRule::Create(data.spec.decision, classes, 0, GivesProbabilities(loss)).status());
  for (Cost& cost : data.spec.decision.costs) {
    RETURN_IF_ERROR(respell(cost.actual, "the cost's label"));
    RETURN_IF_ERROR(respell(cost.predicted, "the cost's label"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadTargets(const Table& table, const std::vector<double>& weights,
                         const Limits& limits, TrainingData& data) {
  const Converter converter(table, data.spec.inputs.missing_markers);
  std::vector<const Column*> columns;
  for (const std::string& name : data.spec.targets) {
    ASSIGN_OR_RETURN(columns.emplace_back(), RequireColumn(table, name, "the target"));
  }
  if (HoldsProportions(*columns[0], converter, data.spec))
    data.spec.loss.kind = LossKind::kBinomial;
  const bool inferred = data.spec.task == Task::kUnspecified;
  if (inferred) {
    ASSIGN_OR_RETURN(data.spec.task, InferTask(*columns[0], converter, data.spec, weights));
  }
  if (data.spec.task == Task::kRegression) {
    RETURN_IF_ERROR(ReadValues(table, weights, data));
    // A spec that asks for counts or quantiles has said that the values are no labels.
    const bool open =
        inferred && columns.size() == 1 && RegressionOnlySetting(data.spec) == nullptr;
    if (open) WarnOfFewValues(data);
    return absl::OkStatus();
  }
  if (columns.size() > 1) {
    return InvalidArgument("classification takes one target, but there are {}", columns.size());
  }
  RETURN_IF_ERROR(ReadClasses(table, *columns[0], weights, limits, data));
  return RespellLabels(data);
}

}  // namespace linserve
