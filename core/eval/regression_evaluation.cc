#include <algorithm>
#include <cmath>
#include <utility>

#include "core/eval/regression_tally.h"
#include "core/eval/sorted_tallies.h"
#include "core/eval/task_tally.h"
#include "core/model/intervals.h"

namespace linserve {
namespace {

constexpr double kUsualIntervalLevel = 0.9;
// An exact interval costs the rank times a prediction. Up to here that is not worth asking about.
constexpr size_t kCheapIntervalRank = 32;
// Merging neighbours among this many rows moves a Gini index by less than 1e-6.
constexpr size_t kKeptRows = size_t{1} << 18;
constexpr size_t kFewestKeptRows = 1024;

class RegressionEvaluation final : public TaskTally {
 public:
  RegressionEvaluation(const Model& model, Readout readout, std::optional<double> interval_level,
                       WeightMeaning weights_are)
      : model_(model), readout_(std::move(readout)), interval_level_(interval_level) {
    const size_t capacity = std::max(kKeptRows / model.output_count(), kFewestKeptRows);
    targets_.assign(model.output_count(), {.intervals = RegressionIntervals(weights_are),
                                           .lift = LiftTally(capacity),
                                           .best_constant = ConstantLossTally(family(), capacity)});
  }

  size_t bytes() const override {
    size_t bytes = 0;
    for (const Target& target : targets_)
      bytes += sizeof(Target) + target.intervals.bytes() + target.lift.bytes() +
               target.best_constant.bytes();
    return bytes;
  }

  RunReadings Read(const ScoredRows& run) const override {
    RunReadings readings;
    if (interval_level_)
      AppendIntervals(model_, run, *interval_level_, readings.lower, readings.upper);
    return readings;
  }

  void Add(const ScoredRows& run, const RunReadings& readings, std::span<const uint32_t> rows,
           const Responses& responses) override {
    const Responses for_loss = family().ForLoss(responses);
    const Responses rates = family().AsRates(for_loss);
    const Matrix scores = model_.spec.loss.linked_squares() ? RowsOf(run.values(), run.count, rows)
                                                            : ScoresAt(run, rows);
    Matrix constants(scores.rows(), scores.cols());
    for (Index k = 0; k < scores.cols(); ++k)
      constants.col(k).setConstant(family().ScoreOf(model_.baseline[k]));
    const Matrix losses = readout_.Errors(ErrorKind::kTrainingLoss, scores, for_loss);
    const Matrix constant_losses = readout_.Errors(ErrorKind::kTrainingLoss, constants, for_loss);
    const std::vector<double>& lower = readings.lower;
    const std::vector<double>& upper = readings.upper;

    const bool product = family().multiplicative();
    for (Index k = 0; k < scores.cols(); ++k) {
      Target& target = targets_[k];
      for (Index i = 0; i < scores.rows(); ++i) {
        const size_t at = rows[i] * targets_.size() + k;
        const double weight = responses.weights[i];
        const double actual = responses.targets(i, k);
        const double value = run.values()[at];
        const double offset = responses.has_offsets() ? responses.offsets[i] : 0;
        const double exposure = product ? std::exp(offset) : 1;
        const double constant =
            product ? model_.baseline[k] * exposure : family().ValueOf(constants(i, k) + offset);
        target.fitted.Add(actual, value, losses(i, k), weight);
        target.intervals.Add(actual, value, losses(i, k), weight, readings.GroupOf(rows[i]));
        target.constant.Add(actual, constant, constant_losses(i, k), weight);
        target.best_constant.Add(rates.targets(i, k), rates.weights[i]);
        target.lift.Add(
            product ? scores(i, k) : value,
            {.exposure = weight * exposure, .actual = weight * actual, .expected = weight * value});
        if (!interval_level_) continue;
        target.covered += lower[at] <= actual && actual <= upper[at] ? weight : 0;
        target.width += weight * (static_cast<long double>(upper[at]) - lower[at]);
      }
    }
  }

  void Report(double weight, Evaluation& evaluation, Evaluation& baseline) override {
    long double loss = 0;
    long double baseline_loss = 0;
    for (size_t k = 0; k < targets_.size(); ++k) {
      Target& target = targets_[k];
      const std::string& name = model_.spec.targets[k];
      // Where offsets cannot be folded into the rows, training's constant stands for the best.
      const bool folds =
          !model_.spec.has_offsets() || (!family().logit_link && std::isinf(family().theta()));
      const long double least =
          folds ? target.best_constant.Total() / weight : target.constant.MeanLoss();
      const bool deviance = family().likelihood;
      baseline.regression.push_back(
          target.constant.Finish(name, deviance, least, baseline.undefined));
      RegressionMetrics& metrics = evaluation.regression.emplace_back(
          target.fitted.Finish(name, deviance, least, evaluation.undefined));
      const MetricLog log{evaluation.undefined, name};
      target.intervals.Finish(metrics, targets_.size() == 1, evaluation.intervals);
      target.lift.Finish(log, metrics);
      if (interval_level_) {
        metrics.interval_coverage = log.Finite("interval_coverage", target.covered / weight);
        metrics.interval_width = log.Finite("interval_width", target.width / weight);
      }
      loss += target.fitted.MeanLoss();
      baseline_loss += target.constant.MeanLoss();
    }
    evaluation.interval_level = interval_level_.value_or(0);
    evaluation.mean_loss = MetricLog{evaluation.undefined}.Finite("mean_loss", loss);
    baseline.mean_loss = MetricLog{baseline.undefined}.Finite("mean_loss", baseline_loss);
  }

 private:
  struct Target {
    RegressionTally fitted;
    RegressionTally constant;  // training's
    RegressionIntervals intervals;
    LiftTally lift;
    ConstantLossTally best_constant;
    long double covered = 0;
    long double width = 0;
  };

  const Family& family() const { return readout_.family(); }

  const Model& model_;
  Readout readout_;
  std::optional<double> interval_level_;
  std::vector<Target> targets_;
};

}  // namespace

std::unique_ptr<TaskTally> TallyOfRegression(const Model& model, Readout readout,
                                             const EvaluateOptions& options) {
  std::optional<double> interval_level = options.interval_level;
  if (!interval_level && CheckIntervals(model, kUsualIntervalLevel).ok() &&
      IntervalNumbers(model) <= kCheapIntervalRank) {
    interval_level = kUsualIntervalLevel;
  }
  // The predictions of linked squares are judged as those of any least squares are.
  if (model.spec.loss.linked_squares())
    readout = Readout({.loss = {.kind = LossKind::kSquared}}, {});
  return std::make_unique<RegressionEvaluation>(model, std::move(readout), interval_level,
                                                options.sampling.weights_are);
}

}  // namespace linserve
