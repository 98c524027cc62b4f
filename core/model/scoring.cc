#include "core/model/scoring.h"

#include <algorithm>
#include <cmath>

#include "core/data/binding.h"
#include "core/model/scores.h"

namespace linserve {
namespace {

constexpr size_t kBytesInRun = size_t{32} << 20;

absl::StatusOr<ScoredRows> ScoreRun(const Model& model, const Table& inputs, Warnings& warnings) {
  ScoredRows run{.count = inputs.rows()};
  Warnings found;
  ASSIGN_OR_RETURN(run.blocks,
                   model.features.Build(inputs, false, &found, model.spec.inputs.unseen_levels));
  for (Warning& warning : found) {
    const auto is_same = [&](const Warning& other) {
      return other.reason == warning.reason && other.columns == warning.columns;
    };
    if (std::ranges::none_of(warnings, is_same)) warnings.push_back(std::move(warning));
  }
  run.scores = LinearScores(run.blocks, run.count, model.centers, model.coefficients,
                            model.centered_intercepts);
  const auto bad = std::ranges::find_if(run.scores, [](double x) { return !std::isfinite(x); });
  if (bad != run.scores.end()) {
    return InvalidArgument(
        "row {}: the score overflows; its inputs are far beyond training's",
        inputs.first_row() + (bad - run.scores.begin()) / model.output_count() + 1);
  }
  return run;
}

}  // namespace

absl::Status ScoreTable(const Model& model, const Table& table, Warnings& warnings,
                        absl::FunctionRef<void(const ScoredRows&)> use) {
  ASSIGN_OR_RETURN(const Table inputs,
                   BindInputs(table, model.schema, model.spec.inputs.missing_markers));
  const size_t rows = inputs.rows();
  size_t runs = 1;
  if (rows > 1) {
    const size_t score_bytes = rows * model.output_count() * sizeof(double);
    runs += (model.features.BuildBytes(inputs, false) + score_bytes) / kBytesInRun;
  }
  const size_t step = (rows + runs - 1) / runs;
  for (size_t first = 0; first < rows; first += step) {
    ASSIGN_OR_RETURN(
        ScoredRows run,
        runs == 1 ? ScoreRun(model, inputs, warnings)
                  : ScoreRun(model, inputs.Slice(first, std::min(step, rows - first)), warnings));
    run.first = first;
    use(run);
  }
  return absl::OkStatus();
}

absl::StatusOr<DecisionRule> RuleFor(const Model& model, const std::optional<Decision>& decision) {
  const Decision& chosen = decision ? *decision : model.spec.decision;
  if (model.is_classifier()) {
    return DecisionRule::Create(chosen, {model.classes, model.numeric_classes},
                                model.PositiveClass(), model.HasProbabilities());
  }
  if (chosen.threshold || !chosen.costs.empty()) {
    return InvalidArgument(
        "a threshold or costs need a classifier, but this model is a regression");
  }
  return DecisionRule();
}

std::vector<double> ClassScores(const Model& model, std::span<const double> scores) {
  if (model.output_count() > 1) return {scores.begin(), scores.end()};
  const size_t positive = model.PositiveClass();
  std::vector<double> both(2 * scores.size());
  for (size_t row = 0; row < scores.size(); ++row) {
    both[2 * row + positive] = scores[row];
    both[2 * row + 1 - positive] = -scores[row];
  }
  return both;
}

Classification Classify(const Model& model, const DecisionRule& rule,
                        std::span<const double> scores) {
  Classification classified;
  if (model.HasProbabilities()) {
    classified.log_probabilities = LogProbabilities(model, scores);
    classified.probabilities.resize(classified.log_probabilities.size());
    std::ranges::transform(classified.log_probabilities, classified.probabilities.begin(),
                           [](double x) { return std::exp(x); });
  }
  // Scores order the classes as probabilities do, and more finely, unless calibration moved them.
  classified.rank_keys =
      model.calibration.empty() ? ClassScores(model, scores) : classified.log_probabilities;
  const size_t classes = model.classes.size();
  classified.labels.resize(scores.size() / model.output_count());
  for (size_t row = 0; row < classified.labels.size(); ++row) {
    const double* rank_keys = &classified.rank_keys[row * classes];
    classified.labels[row] =
        rule.empty()
            ? static_cast<int32_t>(std::max_element(rank_keys, rank_keys + classes) - rank_keys)
            : rule.Decide({&classified.probabilities[row * classes], classes});
  }
  return classified;
}

}  // namespace linserve
