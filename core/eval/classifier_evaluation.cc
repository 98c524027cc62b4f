#include <algorithm>
#include <cmath>
#include <utility>

#include "core/eval/classification_tally.h"
#include "core/eval/task_tally.h"

namespace linserve {
namespace {

class ClassifierEvaluation final : public TaskTally {
 public:
  ClassifierEvaluation(const Model& model, Readout readout, bool curves)
      : model_(model),
        readout_(std::move(readout)),
        curves_(curves),
        tally_(model.classes, model.PositiveClass(), model.HasProbabilities()) {}

  size_t bytes() const override { return tally_.bytes(); }

  void Add(const ScoredRows& run, std::span<const uint32_t> rows,
           const Responses& responses) override {
    loss_ += responses.weights.dot(
        readout_.Errors(ErrorKind::kTrainingLoss, ScoresAt(run, rows), responses).col(0));
    const Classification classified = readout_.Classify(run.values());
    const std::span<const double> keys =
        model_.HasProbabilities() ? classified.log_probabilities : classified.rank_keys;
    const size_t classes = model_.classes.size();
    for (Index i = 0; i < responses.rows(); ++i) {
      tally_.Add(static_cast<size_t>(responses.targets(i, 0)), classified.labels[rows[i]],
                 keys.subspan(rows[i] * classes, classes), responses.weights[i]);
    }
  }

  void Report(double weight, Evaluation& evaluation, Evaluation& baseline) override {
    evaluation.mean_loss = MetricLog{evaluation.undefined}.Finite("mean_loss", loss_ / weight);
    evaluation.classification = tally_.Finish(readout_.rule(), curves_, evaluation.undefined);
    ReportBaseline(baseline);
  }

 private:
  // A constant predictor treats all rows of a class alike, so one weighted row stands for them.
  void ReportBaseline(Evaluation& baseline) const {
    const std::vector<double>& shares = model_.baseline;
    std::vector<double> logs(shares.size());
    std::ranges::transform(shares, logs.begin(),
                           [](double p) { return std::log(std::max(p, 0.0)); });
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
  bool curves_;
  ClassificationTally tally_;
  long double loss_ = 0;
};

}  // namespace

std::unique_ptr<TaskTally> TallyOfClassifier(const Model& model, Readout readout, bool curves) {
  return std::make_unique<ClassifierEvaluation>(model, std::move(readout), curves);
}

}  // namespace linserve
