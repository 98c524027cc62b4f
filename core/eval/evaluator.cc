#include "core/eval/evaluator.h"

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/data/binding.h"
#include "core/data/spelling.h"
#include "core/eval/task_tally.h"
#include "core/model/intervals.h"
#include "core/model/predict.h"
#include "core/model/read_responses.h"

namespace linserve {
namespace {

// What the two tasks share: reading the responses, scoring, and warnings.
class TableEvaluator final : public Evaluator {
 public:
  TableEvaluator(std::shared_ptr<const Model> model, EvaluateOptions options,
                 std::unique_ptr<TaskTally> tally)
      : model_(std::move(model)), options_(std::move(options)), tally_(std::move(tally)) {}

  size_t bytes() const override { return tally_->bytes(); }

  absl::Status Add(const Table& table) override {
    if (table.rows() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<double> weights, ReadWeights(table, options_.weight_column));
    ASSIGN_OR_RETURN(
        const TableResponses read,
        ReadResponses(table, model_->spec, weights, {model_->classes, model_->numeric_classes}));
    left_out_.Add(read.left_out);
    rows_ += read.active.size();
    weight_ += read.responses.weights.sum();
    if (!std::isfinite(weight_)) return InvalidArgument("the sum of the row weights overflows");
    auto next = read.active.begin();
    const auto add = [&](const ScoredRows& run) {
      const auto first = next;
      std::vector<uint32_t> rows;
      for (; next != read.active.end() && *next < run.first + run.count; ++next)
        rows.push_back(*next - run.first);
      if (!rows.empty()) tally_->Add(run, rows, read.responses.Rows({first, next}));
    };
    return ScoreTable(*model_, table, warnings_, add, IntervalNumbers(*model_));
  }

  absl::StatusOr<EvaluationResult> Finish() override {
    if (rows_ == 0) {
      return InvalidArgument("there is nothing to evaluate: no row has a weight and a target {}",
                             QuotedList(model_->spec.targets));
    }
    EvaluationResult result{
        .evaluation = {.rows = rows_}, .baseline = {.rows = rows_}, .warnings = warnings_};
    tally_->Report(weight_, result.evaluation, result.baseline);
    left_out_.Warn(model_->spec, result.warnings);
    return result;
  }

 private:
  std::shared_ptr<const Model> model_;
  EvaluateOptions options_;
  std::unique_ptr<TaskTally> tally_;
  size_t rows_ = 0;
  double weight_ = 0;
  LeftOutRows left_out_;
  Warnings warnings_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::Create(std::shared_ptr<const Model> model,
                                                             EvaluateOptions options) {
  ASSIGN_OR_RETURN(Readout readout, ReadoutOf(*model, options.decision));
  if (options.interval_level) RETURN_IF_ERROR(CheckIntervals(*model, *options.interval_level));
  if (options.abstain_below) RETURN_IF_ERROR(CheckAbstention(*model, *options.abstain_below));
  if (options.top_k > 0 && !model->is_classifier()) {
    return InvalidArgument("top_k needs a classifier, but this model is a regression");
  }
  std::unique_ptr<TaskTally> tally =
      model->is_classifier()
          ? TallyOfClassifier(*model, std::move(readout), options)
          : TallyOfRegression(*model, std::move(readout), options.interval_level);
  return std::make_unique<TableEvaluator>(std::move(model), std::move(options), std::move(tally));
}

}  // namespace linserve
