#include "core/eval/evaluator.h"

#include <algorithm>
#include <cmath>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/eval/classification_tally.h"
#include "core/eval/regression_tally.h"
#include "core/model/scores.h"
#include "core/model/scoring.h"

namespace linserve {
namespace {

// What the two tasks share: weights, rows without a target, scoring and warnings.
class TableEvaluator : public Evaluator {
 public:
  TableEvaluator(std::shared_ptr<const Model> model, EvaluateOptions options)
      : model_(std::move(model)), options_(std::move(options)) {}

  absl::Status Add(const Table& table) final {
    if (table.rows() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::vector<double> weights, ReadWeights(table, options_.weight_column));
    ASSIGN_OR_RETURN(const std::vector<double> targets, ReadKnownTargets(table, weights));
    const size_t width = model().spec.targets.size();
    for (size_t row = 0; row < weights.size(); ++row) {
      const auto own = std::span(targets).subspan(row * width, width);
      if (weights[row] > 0 && std::ranges::any_of(own, [](double y) { return std::isnan(y); })) {
        weights[row] = 0;
        ++rows_without_target_;
      }
      rows_ += weights[row] > 0;
      weight_ += weights[row];
    }
    if (!std::isfinite(weight_)) return InvalidArgument("the sum of the row weights overflows");
    return ScoreTable(model(), table, warnings_, [&](const ScoredRows& run) {
      Tally(run.scores, std::span(targets).subspan(run.first * width, run.count * width),
            std::span(weights).subspan(run.first, run.count));
    });
  }

  absl::StatusOr<EvaluationResult> Finish() final {
    const std::vector<std::string>& targets = model().spec.targets;
    if (rows_ == 0) {
      return InvalidArgument("there is nothing to evaluate: no row has a weight and a target {}",
                             QuotedList(targets));
    }
    EvaluationResult result{{.rows = rows_}, {.rows = rows_}, warnings_};
    Report(result.evaluation, result.baseline);
    if (rows_without_target_ > 0) {
      result.warnings.push_back(
          {WarningReason::kMissingTarget,
           fmt::format("{} {} left out for a missing target {}", rows_without_target_,
                       rows_without_target_ == 1 ? "row was" : "rows were", QuotedList(targets)),
           targets});
    }
    return result;
  }

 protected:
  // Each row's class, or rows x targets values. NaN where missing.
  virtual absl::StatusOr<std::vector<double>> ReadKnownTargets(
      const Table& table, std::span<const double> weights) const = 0;
  virtual void Tally(std::span<const double> scores, std::span<const double> targets,
                     std::span<const double> weights) = 0;
  virtual void Report(Evaluation& evaluation, Evaluation& baseline) const = 0;

  const Model& model() const { return *model_; }
  const EvaluateOptions& options() const { return options_; }
  double weight() const { return weight_; }

 private:
  std::shared_ptr<const Model> model_;
  EvaluateOptions options_;
  size_t rows_ = 0;
  size_t rows_without_target_ = 0;
  double weight_ = 0;
  Warnings warnings_;
};

class RegressionEvaluator final : public TableEvaluator {
 public:
  using TableEvaluator::TableEvaluator;

  size_t bytes() const override { return 2 * fitted_.size() * sizeof(RegressionTally); }

 private:
  absl::StatusOr<std::vector<double>> ReadKnownTargets(
      const Table& table, std::span<const double> /*weights*/) const override {
    const std::vector<std::string>& names = model().spec.targets;
    const Converter converter(table, model().spec.inputs.missing_markers);
    std::vector<double> targets(table.rows() * names.size());
    for (size_t k = 0; k < names.size(); ++k) {
      ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, names[k], "the target"));
      ASSIGN_OR_RETURN(const Numbers numbers, converter.ToNumbers(*column));
      RETURN_IF_ERROR(converter.CheckFinite({names[k], numbers}));
      for (size_t row = 0; row < table.rows(); ++row) {
        targets[row * names.size() + k] = numbers.values[row];
      }
    }
    return targets;
  }

  void Tally(std::span<const double> scores, std::span<const double> targets,
             std::span<const double> weights) override {
    for (size_t i = 0; i < targets.size(); ++i) {
      const size_t k = i % fitted_.size();
      const double weight = weights[i / fitted_.size()];
      if (weight == 0) continue;
      fitted_[k].Add(targets[i], scores[i], weight);
      constant_[k].Add(targets[i], model().baseline[k], weight);
    }
  }

  void Report(Evaluation& evaluation, Evaluation& baseline) const override {
    ReportErrors(fitted_, evaluation);
    ReportErrors(constant_, baseline);
  }

  void ReportErrors(const std::vector<RegressionTally>& tallies, Evaluation& out) const {
    long double loss = 0;
    for (size_t k = 0; k < tallies.size(); ++k) {
      out.regression.push_back(tallies[k].Finish(model().spec.targets[k], out.undefined));
      loss += tallies[k].MeanSquaredError() / 2;
    }
    out.mean_loss = MetricLog{out.undefined}.Finite("mean_loss", loss);
  }

  std::vector<RegressionTally> fitted_ = std::vector<RegressionTally>(model().output_count());
  std::vector<RegressionTally> constant_ = fitted_;
};

class ClassificationEvaluator final : public TableEvaluator {
 public:
  ClassificationEvaluator(std::shared_ptr<const Model> fitted, EvaluateOptions options,
                          DecisionRule rule)
      : TableEvaluator(std::move(fitted), std::move(options)),
        rule_(std::move(rule)),
        tally_(model().classes, model().PositiveClass(), model().HasProbabilities()) {}

  size_t bytes() const override { return tally_.bytes(); }

 private:
  absl::StatusOr<std::vector<double>> ReadKnownTargets(
      const Table& table, std::span<const double> weights) const override {
    const std::string& name = model().spec.targets[0];
    ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, name, "the target"));
    ASSIGN_OR_RETURN(const Strings cells, Converter(table, model().spec.inputs.missing_markers)
                                              .ToStrings(*column, model().numeric_classes));
    const Levels labels = CountLevels(cells, weights);
    std::vector<double> classes;
    std::vector<std::string> unknown;
    for (const std::string_view label : labels.names) {
      const auto position = FindLabel(model().classes, model().numeric_classes, label);
      classes.push_back(position ? static_cast<double>(*position) : -1);
      if (!position) unknown.emplace_back(label);
    }
    std::vector<double> targets(table.rows(), std::nan(""));
    for (size_t row = 0; row < targets.size(); ++row) {
      if (weights[row] == 0 || cells.codes[row] < 0) continue;
      targets[row] = classes[labels.Of(cells.codes[row])];
      if (targets[row] >= 0) continue;
      return InvalidArgument(
          "target {} has labels that the model does not know: {} (first in row {}); its classes "
          "are {}",
          Quoted(name), QuotedList(unknown), table.first_row() + row + 1,
          QuotedList(model().classes));
    }
    return targets;
  }

  void Tally(std::span<const double> scores, std::span<const double> targets,
             std::span<const double> weights) override {
    loss_ += TotalLoss(model(), scores, targets, weights);
    const Classification classified = Classify(model(), rule_, scores);
    const std::span<const double> keys =
        model().HasProbabilities() ? classified.log_probabilities : classified.rank_keys;
    const size_t classes = model().classes.size();
    for (size_t row = 0; row < weights.size(); ++row) {
      if (weights[row] == 0) continue;
      tally_.Add(static_cast<size_t>(targets[row]), classified.labels[row],
                 keys.subspan(row * classes, classes), weights[row]);
    }
  }

  void Report(Evaluation& evaluation, Evaluation& baseline) const override {
    evaluation.mean_loss = MetricLog{evaluation.undefined}.Finite("mean_loss", loss_ / weight());
    evaluation.classification = tally_.Finish(rule_, options().curves, evaluation.undefined);
    ReportBaseline(baseline);
  }

  // A constant predictor treats all rows of a class alike, so one weighted row stands for them.
  void ReportBaseline(Evaluation& baseline) const {
    const std::vector<double>& shares = model().baseline;
    std::vector<double> logs(shares.size());
    std::ranges::transform(shares, logs.begin(),
                           [](double p) { return std::log(std::max(p, 0.0)); });
    const size_t label =
        rule_.empty() ? std::ranges::max_element(shares) - shares.begin() : rule_.Decide(shares);
    ClassificationTally constant(model().classes, model().PositiveClass(), true);
    for (size_t k = 0; k < shares.size(); ++k) {
      if (tally_.supports()[k] > 0) constant.Add(k, label, logs, tally_.supports()[k]);
    }
    ClassificationMetrics metrics = constant.Finish(rule_, false, baseline.undefined);
    metrics.classes.clear();
    metrics.confusion.clear();
    std::erase_if(baseline.undefined,
                  [](const UndefinedMetric& metric) { return !metric.subject.empty(); });
    const LossSpec& loss = model().spec.loss;
    const bool is_log_loss =
        loss.kind == LossKind::kLogistic &&
        (loss.multiclass != Multiclass::kOneVsAll || model().output_count() == 1);
    baseline.mean_loss = is_log_loss ? metrics.log_loss
                                     : MetricLog{baseline.undefined}.Undefined(
                                           "mean_loss", "class shares have no scores in this loss");
    baseline.classification = std::move(metrics);
  }

  DecisionRule rule_;
  ClassificationTally tally_;
  long double loss_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::Create(std::shared_ptr<const Model> model,
                                                             EvaluateOptions options) {
  ASSIGN_OR_RETURN(DecisionRule rule, RuleFor(*model, options.decision));
  if (!model->is_classifier()) {
    return std::make_unique<RegressionEvaluator>(std::move(model), std::move(options));
  }
  return std::make_unique<ClassificationEvaluator>(std::move(model), std::move(options),
                                                   std::move(rule));
}

}  // namespace linserve
