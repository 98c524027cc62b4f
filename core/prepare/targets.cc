#include "core/prepare/targets.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/data/string_typing.h"
#include "core/model/decision.h"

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
                                      const TrainingData& data) {
  ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(target, false));
  const Levels levels = CountLevels(cells, data.weights);
  if (const auto example = ExampleWithUnit(levels)) {
    return InvalidArgument(
        "target {} holds numbers with a unit, such as {}; remove the unit, or ask for --task "
        "classification",
        Quoted(target.name), Quoted(*example));
  }
  if (JudgeStrings(levels) != StringKind::kMostlyNumbers) return absl::OkStatus();
  const std::optional<size_t> row = FirstOddRow(cells, levels);
  if (!row) return absl::OkStatus();
  return InvalidArgument(
      "target {} is mostly numbers, but row {} holds {}; correct the cell, mark it as missing "
      "(--missing) or ask for --task classification",
      Quoted(target.name), *row + 1, Quoted(cells.dictionary[cells.codes[*row]]));
}

absl::StatusOr<Task> InferTask(const Column& target, const Converter& converter,
                               const TrainingData& data) {
  const Spec& spec = data.spec;
  if (spec.loss.kind != LossKind::kUnspecified && spec.loss.kind != LossKind::kSquared) {
    return Task::kClassification;
  }
  if (spec.targets.size() > 1) return Task::kRegression;
  const ColumnType declared = DeclaredTargetType(spec, target.name);
  if (declared == ColumnType::kCategory || declared == ColumnType::kText) {
    return Task::kClassification;
  }
  if (std::holds_alternative<Strings>(target.cells) && declared != ColumnType::kNumber) {
    RETURN_IF_ERROR(CheckLabelsAreNotNumbers(target, converter, data));
    return Task::kClassification;
  }
  ASSIGN_OR_RETURN(const Numbers numbers, converter.ToNumbers(target));
  const std::vector<double> values = FewWholeValues(numbers.values, data.weights);
  const bool binary = !values.empty() && (std::ranges::includes(std::array{0.0, 1.0}, values) ||
                                          std::ranges::includes(std::array{-1.0, 1.0}, values));
  return binary ? Task::kClassification : Task::kRegression;
}

absl::Status KeepRowsWithTargets(std::span<const Cells> targets, TrainingData& data) {
  size_t dropped = 0;
  size_t first = 0;
  data.active.reserve(data.weights.size());
  for (size_t row = 0; row < data.weights.size(); ++row) {
    if (data.weights[row] == 0) continue;
    if (std::ranges::none_of(targets, [&](const Cells& cells) { return IsMissing(cells, row); })) {
      data.active.push_back(static_cast<uint32_t>(row));
      continue;
    }
    data.weights[row] = 0;
    if (dropped++ == 0) first = row;
  }
  const std::string names = QuotedList(data.spec.targets);
  if (data.active.empty()) {
    return dropped > 0 ? InvalidArgument("no row has a value for the target {}", names)
                       : InvalidArgument("every weight in column {} is zero",
                                         Quoted(data.spec.weight_column));
  }
  if (dropped > 0) {
    data.warnings.push_back(
        {WarningReason::kMissingTarget,
         fmt::format("{} left out for a missing target {} (first in row {})",
                     dropped == 1 ? "1 row was" : fmt::format("{} rows were", dropped), names,
                     first + 1),
         data.spec.targets});
  }
  return absl::OkStatus();
}

const char* ClassificationOnlySetting(const Spec& spec) {
  if (spec.loss.multiclass != Multiclass::kUnspecified) return "a multiclass scheme";
  if (spec.loss.positive_class) return "a positive class";
  if (!spec.loss.class_weights.empty() || spec.loss.balance_classes) return "weighting classes";
  if (spec.loss.calibrate) return "calibration";
  if (spec.decision.threshold || !spec.decision.costs.empty()) return "a threshold or cost";
  if (spec.loss.kind != LossKind::kUnspecified && spec.loss.kind != LossKind::kSquared) {
    return "this loss";
  }
  return nullptr;
}

absl::Status ReadValues(std::span<const Column* const> columns, const Converter& converter,
                        TrainingData& data) {
  if (const char* setting = ClassificationOnlySetting(data.spec)) {
    return InvalidArgument("{} needs --task classification, but the target {} is regressed",
                           setting, QuotedList(data.spec.targets));
  }
  std::vector<Cells> targets;
  for (const Column* column : columns) {
    ASSIGN_OR_RETURN(const Numbers numbers, converter.ToNumbers(*column));
    RETURN_IF_ERROR(converter.CheckFinite({column->name, numbers}));
    targets.emplace_back(numbers);
  }
  RETURN_IF_ERROR(KeepRowsWithTargets(targets, data));
  data.targets.resize(data.weights.size() * targets.size());
  for (size_t k = 0; k < targets.size(); ++k) {
    const Buffer<double>& values = std::get<Numbers>(targets[k]).values;
    for (const uint32_t row : data.active) data.targets[row * targets.size() + k] = values[row];
  }
  return absl::OkStatus();
}

void WarnOfFewValues(TrainingData& data) {
  const size_t distinct = FewWholeValues(data.targets, data.weights).size();
  if (distinct < 2) return;
  double rows = 0;
  for (const double weight : data.weights) rows += RowsStoodFor(weight);
  if (rows < 2.0 * distinct) return;
  data.warnings.push_back(
      {WarningReason::kFewTargetValues,
       fmt::format("target {} has only {} whole values and was regressed; if they are labels, use "
                   "--task classification",
                   Quoted(data.spec.targets[0]), distinct),
       data.spec.targets});
}

void WarnOfRareClasses(const Levels& levels, TrainingData& data) {
  std::vector<std::string> rare;
  for (size_t k = 0; k < levels.names.size(); ++k) {
    if (levels.counts[k] < kFewestRowsInClass) rare.push_back(data.classes[k]);
  }
  if (rare.empty()) return;
  data.warnings.push_back(
      {WarningReason::kRareClass,
       fmt::format("target {} has fewer than {} rows of {} {}, too few to learn or validate well",
                   Quoted(data.spec.targets[0]), kFewestRowsInClass,
                   rare.size() == 1 ? "the class" : "each of the classes", QuotedList(rare)),
       data.spec.targets});
}

absl::Status ReadClasses(const Column& target, const Converter& converter, const Limits& limits,
                         TrainingData& data) {
  const bool declared_number = DeclaredTargetType(data.spec, target.name) == ColumnType::kNumber;
  if (declared_number) RETURN_IF_ERROR(converter.ToNumbers(target).status());
  data.numeric_classes = declared_number || HoldsNumbers(target);
  ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(target, data.numeric_classes));
  const Cells labels = cells;
  RETURN_IF_ERROR(KeepRowsWithTargets({&labels, 1}, data));
  const Levels levels = SortedLevels(cells, data.weights, data.numeric_classes);
  if (levels.names.size() < 2) {
    return InvalidArgument("target {} has only one class, {}; a classifier needs at least two",
                           Quoted(target.name), Quoted(levels.names[0]));
  }
  if (levels.names.size() > limits.classes) {
    return ResourceExhausted(
        "target {} has {} classes, and the limit is {} (--max-classes); if it is a quantity, use "
        "--task regression",
        Quoted(target.name), levels.names.size(), limits.classes);
  }
  data.classes.assign(levels.names.begin(), levels.names.end());
  data.targets.resize(data.weights.size());
  for (const uint32_t row : data.active) data.targets[row] = levels.Of(cells.codes[row]);
  WarnOfRareClasses(levels, data);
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

absl::Status ReadTargets(const Table& table, const Limits& limits, TrainingData& data) {
  const Converter converter(table, data.spec.inputs.missing_markers);
  std::vector<const Column*> columns;
  for (const std::string& name : data.spec.targets) {
    ASSIGN_OR_RETURN(columns.emplace_back(), RequireColumn(table, name, "the target"));
  }
  const bool inferred = data.spec.task == Task::kUnspecified;
  if (inferred) {
    ASSIGN_OR_RETURN(data.spec.task, InferTask(*columns[0], converter, data));
  }
  if (data.spec.task == Task::kRegression) {
    RETURN_IF_ERROR(ReadValues(columns, converter, data));
    if (inferred && columns.size() == 1) WarnOfFewValues(data);
    return absl::OkStatus();
  }
  if (columns.size() > 1) {
    return InvalidArgument("classification takes one target, but there are {}", columns.size());
  }
  RETURN_IF_ERROR(ReadClasses(*columns[0], converter, limits, data));
  return RespellLabels(data);
}

}  // namespace linserve
