#include "core/model/scoring.h"

#include <algorithm>
#include <cmath>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/spelling.h"
#include "core/model/contributions.h"
#include "core/model/read_responses.h"
#include "core/model/scores.h"

namespace linserve {
namespace {

constexpr size_t kBytesInRun = size_t{32} << 20;

absl::Status AdjustScores(const Model& model, const Table& inputs, ScoredRows& run) {
  if (model.spec.loss.linked_squares()) {
    const Family family(model.spec.loss);
    for (const double score : run.scores) run.adjusted.push_back(family.ValueOf(score));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Vector offsets, ReadOffsets(inputs, model.spec));
  const bool multiplicative = model.is_multiplicative();
  const bool proportion = model.is_proportion();
  if (offsets.size() == 0 && !multiplicative && !proportion) return absl::OkStatus();
  const size_t outputs = model.output_count();
  run.adjusted = run.scores;
  for (size_t i = 0; i < run.adjusted.size(); ++i) {
    double& value = run.adjusted[i];
    if (offsets.size() > 0) value += offsets[static_cast<Index>(i / outputs)];
    if (multiplicative) value = std::exp(value);
    if (proportion) value = Sigmoid(value);
    if (!model.smearing.empty()) value *= model.smearing[i % outputs];
  }
  return absl::OkStatus();
}

absl::StatusOr<ScoredRows> ScoreRun(const Model& model, const Table& inputs, UnseenLevels unseen,
                                    Warnings& warnings) {
  ScoredRows run{.count = inputs.rows()};
  Warnings found;
  ASSIGN_OR_RETURN(run.blocks, model.features.Build(inputs, {}, &found, unseen));
  AddNewWarnings(std::move(found), warnings);
  run.scores = LinearScores(run.blocks, run.count, model.centers, model.coefficients,
                            model.centered_intercepts);
  RETURN_IF_ERROR(AdjustScores(model, inputs, run));
  for (const std::vector<double>* numbers : {&run.scores, &run.adjusted}) {
    RETURN_IF_ERROR(CheckNoOverflow(*numbers, model.output_count(), inputs.first_row()));
  }
  return run;
}

// The log link turns a modest extrapolation into a huge prediction. This names the column that adds
// most to the first such row.
absl::Status WarnOfHugePrediction(const Model& model, const ScoredRows& run, Warnings& warnings) {
  constexpr double kTimesTheLargest = 8;  // new rows seldom even double training's largest target
  const size_t outputs = model.largest_rates.size();
  size_t huge = run.scores.size();
  for (size_t k = 0; k < outputs; ++k) {
    const double limit = std::log(kTimesTheLargest * model.largest_rates[k]);
    for (size_t i = k; i < huge; i += outputs) {
      if (run.scores[i] > limit) huge = i;
    }
  }
  if (huge == run.scores.size()) return absl::OkStatus();
  const size_t row = run.first + huge / outputs;
  ScoredRows one{.count = 1};
  ASSIGN_OR_RETURN(one.blocks, model.features.Build(run.inputs->Slice(row, 1), {}, nullptr));
  std::vector<double> all;
  Explainer(model).Explain(one, all);
  const auto parts =
      std::span(all).subspan(huge % outputs * model.schema.size(), model.schema.size());
  const std::string& column = model.schema[std::ranges::max_element(parts) - parts.begin()].name;
  const size_t number = run.inputs->RowNumber(row);
  AddNewWarnings(
      {{.reason = WarningReason::kOutOfRange,
        .message = fmt::format("column {} takes the prediction of {} to {:.3g}, far beyond "
                               "every target in training; such predictions are extrapolated",
                               Quoted(column), RowName(number), run.values()[huge]),
        .columns = {column},
        .row = number}},
      warnings);
  return absl::OkStatus();
}

// Prediction needs no weights, so a column that does not hold numbers counts as absent.
Buffer<double> PrecisionsOf(const Model& model, const Table& table) {
  if (model.weighted_quantiles.empty()) return {};
  const Column* column = table.Find(model.spec.weight_column);
  if (column == nullptr) return {};
  return Converter(table, {}).ToNumbers(*column).value_or(Numbers()).values;
}

}  // namespace

void AddNewWarnings(Warnings found, Warnings& warnings) {
  for (Warning& warning : found) {
    const auto is_same = [&](const Warning& other) {
      return other.reason == warning.reason && other.columns == warning.columns;
    };
    if (std::ranges::none_of(warnings, is_same)) warnings.push_back(std::move(warning));
  }
}

absl::Status ScoreTable(const Model& model, const Table& table, Warnings& warnings,
                        absl::FunctionRef<void(const ScoredRows&)> use, size_t spare_numbers,
                        std::optional<UnseenLevels> unseen) {
  const UnseenLevels treatment = unseen.value_or(model.spec.inputs.unseen_levels);
  ASSIGN_OR_RETURN(const Table inputs,
                   BindInputs(table, model.schema, model.spec.inputs.missing_markers));
  Warnings unlike;
  WarnOfUnlikeInputs(inputs, model.schema, unlike);
  AddNewWarnings(std::move(unlike), warnings);
  const size_t rows = inputs.rows();
  const Buffer<double> precisions = PrecisionsOf(model, table);
  size_t runs = 1;
  if (rows > 1) {
    const size_t score_bytes = rows * (model.output_count() + spare_numbers) * sizeof(double);
    runs += (model.features.BuildBytes(inputs, {}) + score_bytes) / kBytesInRun;
  }
  const size_t step = (rows + runs - 1) / runs;
  for (size_t first = 0; first < rows; first += step) {
    ASSIGN_OR_RETURN(ScoredRows run,
                     runs == 1 ? ScoreRun(model, inputs, treatment, warnings)
                               : ScoreRun(model, inputs.Slice(first, std::min(step, rows - first)),
                                          treatment, warnings));
    run.first = first;
    run.inputs = &inputs;
    run.precisions = precisions;
    RETURN_IF_ERROR(WarnOfHugePrediction(model, run, warnings));
    use(run);
  }
  return absl::OkStatus();
}

absl::Status CheckNoOverflow(std::span<const double> numbers, size_t per_row, size_t first_row) {
  const auto bad = std::ranges::find_if(numbers, [](double x) { return !std::isfinite(x); });
  if (bad == numbers.end()) return absl::OkStatus();
  return InvalidArgument("row {}: the score overflows; its inputs are far beyond training's",
                         first_row + (bad - numbers.begin()) / per_row + 1);
}

absl::StatusOr<Readout> ReadoutOf(const Model& model, const std::optional<Decision>& decision) {
  const Decision& chosen = decision ? *decision : model.spec.decision;
  DecisionRule rule;
  if (model.is_classifier()) {
    ASSIGN_OR_RETURN(rule, DecisionRule::Create(chosen, {model.classes, model.numeric_classes},
                                                model.PositiveClass(), model.HasProbabilities()));
  } else if (chosen.threshold || !chosen.costs.empty()) {
    return InvalidArgument(
        "a threshold or costs need a classifier, but this model is a regression");
  }
  return Readout(model.spec, model.classes, model.calibration, std::move(rule));
}

}  // namespace linserve
