#include <algorithm>
#include <cmath>
#include <utility>

#include "core/eval/classification_tally.h"
#include "core/eval/sampling.h"
#include "core/eval/task_tally.h"

namespace linserve {
namespace {

class ClassifierEvaluation final : public TaskTally {
 public:
  ClassifierEvaluation(const Model& model, Readout readout, const EvaluateOptions& options)
      : model_(model),
        readout_(std::move(readout)),
        options_(options),
        tally_(model.classes, model.PositiveClass(), model.HasProbabilities()),
        means_(options.sampling.weights_are) {}

  size_t bytes() const override {
    return tally_.bytes() + means_.bytes() + groups_.capacity() * sizeof(GroupKeys);
  }

  RunReadings Read(const ScoredRows& run) const override {
    return {.classified = readout_.Classify(run.values())};
  }

  void Add(const ScoredRows& run, const RunReadings& readings, std::span<const uint32_t> rows,
           const Responses& responses) override {
    const Matrix losses = readout_.Errors(ErrorKind::kTrainingLoss, ScoresAt(run, rows), responses);
    loss_ += responses.weights.dot(losses.col(0));
    const Classification& classified = readings.classified;
    const std::span<const double> keys =
        model_.HasProbabilities() ? classified.log_probabilities : classified.rank_keys;
    const size_t classes = model_.classes.size();
    for (Index i = 0; i < responses.rows(); ++i) {
      const auto actual = static_cast<size_t>(responses.targets(i, 0));
      const auto label = static_cast<size_t>(classified.labels[rows[i]]);
      const std::span<const double> own = keys.subspan(rows[i] * classes, classes);
      tally_.Add(actual, label, own, responses.weights[i]);
      AddAnswer(classified, rows[i], actual, responses.weights[i]);
      const Group group = readings.GroupOf(rows[i]);
      const double log_loss = model_.HasProbabilities() ? -own[actual] : 0;
      means_.Add({label == actual ? 1.0 : 0.0, log_loss, losses(i, 0)}, responses.weights[i],
                 group);
      if (group) groups_.push_back(*group);
    }
  }

  void Report(double weight, Evaluation& evaluation, Evaluation& baseline) override {
    evaluation.mean_loss = MetricLog{evaluation.undefined}.Finite("mean_loss", loss_ / weight);
    ClassificationMetrics metrics =
        tally_.Finish(readout_.rule(), options_.curves, evaluation.undefined);
    if (options_.top_k > 0) metrics.top_k_accuracy = std::min(among_best_ / weight, 1.0);
    if (options_.abstain_below) {
      metrics.coverage = std::min(answered_ / weight, 1.0);
      metrics.covered_accuracy = MetricLog{evaluation.undefined}.Ratio(
          "covered_accuracy", answered_rightly_, answered_, "no row was answered");
    }
    evaluation.classification = std::move(metrics);
    ReportIntervals({evaluation.intervals});
    ReportBaseline(baseline);
  }

 private:
  enum Figure { kCorrect, kLogLoss, kLoss, kFigures };

  void ReportIntervals(const IntervalLog& log) const {
    if (means_.rows() < 2) return;
    const auto of_error = [&](Figure figure) {
      return ErrorInterval(means_.Mean(figure), means_.VarianceOf(figure), means_.rows());
    };
    const Interval accuracy = ShareInterval(means_, kCorrect);
    log.Add("accuracy", accuracy);
    log.Add("zero_one_error", {1 - accuracy.upper, 1 - accuracy.lower});
    if (model_.HasProbabilities()) log.Add("log_loss", of_error(kLogLoss));
    if (model_.classes.size() == 2) {
      const auto area = RocInterval(tally_.RowsRankedFor(model_.PositiveClass()), groups_,
                                    options_.sampling.weights_are);
      if (area) log.Add("roc_auc", *area);
    }
    log.Add("mean_loss", of_error(kLoss));
  }

  // Classes that tie rank in the model's order, as they do in a prediction.
  void AddAnswer(const Classification& classified, size_t row, size_t actual, double weight) {
    const size_t first = row * model_.classes.size();
    size_t better = 0;
    for (size_t k = 0; options_.top_k > 0 && k < model_.classes.size(); ++k) {
      better += std::pair(-classified.rank_keys[first + k], k) <
                std::pair(-classified.rank_keys[first + actual], actual);
    }
    if (better < options_.top_k) among_best_ += weight;
    const auto label = static_cast<size_t>(classified.labels[row]);
    if (!options_.abstain_below ||
        classified.probabilities[first + label] < *options_.abstain_below)
      return;
    answered_ += weight;
    if (label == actual) answered_rightly_ += weight;
  }

  // A constant predictor treats all rows of a class alike, so one weighted row stands for them.
  void ReportBaseline(Evaluation& baseline) const {
    const std::vector<double>& shares = model_.baseline;
    std::vector<double> logs(shares.size());
    std::ranges::transform(shares, logs.begin(),
                           [](double p) { return std::log(std::clamp(p, 0.0, 1.0)); });
    const size_t label = readout_.rule().empty() ? std::ranges::max_element(shares) - shares.begin()
                                                 : readout_.rule().Decide(shares);
    ClassificationTally constant(model_.classes, model_.PositiveClass(), true);
    for (size_t k = 0; k < shares.size(); ++k) {
      if (tally_.supports()[k] > 0) constant.Add(k, label, logs, tally_.supports()[k]);
    }
    ClassificationMetrics metrics = constant.Finish(readout_.rule(), false, baseline.undefined);
    metrics.classes.clear();
    metrics.confusion.clear();
    std::erase_if(baseline.undefined,
                  [](const UndefinedMetric& metric) { return !metric.subject.empty(); });
    const Family& family = readout_.family();
    const bool is_log_loss =
        family.cross_entropy() && (family.softmax() || model_.output_count() == 1);
    baseline.mean_loss = is_log_loss ? metrics.log_loss
                                     : MetricLog{baseline.undefined}.Undefined(
                                           "mean_loss", "class shares have no scores in this loss");
    baseline.classification = std::move(metrics);
  }

  const Model& model_;
  Readout readout_;
  EvaluateOptions options_;
  ClassificationTally tally_;
  MeanTally<kFigures> means_;
  std::vector<GroupKeys> groups_;  // of each row, or none
  long double loss_ = 0;
  // The weight of the rows whose class is among the best, that are answered, and answered rightly.
  double among_best_ = 0;
  double answered_ = 0;
  double answered_rightly_ = 0;
};

}  // namespace

std::unique_ptr<TaskTally> TallyOfClassifier(const Model& model, Readout readout,
                                             const EvaluateOptions& options) {
  return std::make_unique<ClassifierEvaluation>(model, std::move(readout), options);
}

}  // namespace linserve
