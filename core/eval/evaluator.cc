#include "core/eval/evaluator.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <list>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/data/binding.h"
#include "core/data/spelling.h"
#include "core/eval/segments.h"
#include "core/eval/task_tally.h"
#include "core/model/intervals.h"
#include "core/model/predict.h"
#include "core/model/read_responses.h"

namespace linserve {
namespace {

// So many keep hours, months and ages apart.
constexpr size_t kMaxValuesOfNumber = 100;

std::unique_ptr<TaskTally> TallyOfTask(const Model& model, const Readout& readout,
                                       const EvaluateOptions& options) {
  return model.is_classifier() ? TallyOfClassifier(model, readout, options)
                               : TallyOfRegression(model, readout, options);
}

// What the two tasks share: reading the responses, scoring, and warnings.
class TableEvaluator final : public Evaluator {
 public:
  TableEvaluator(std::shared_ptr<const Model> model, EvaluateOptions options, RowSampling sampling,
                 const Readout& readout)
      : model_(std::move(model)),
        sampling_(std::move(sampling)),
        options_(std::move(options)),
        tally_(TallyOfTask(*model_, readout, options_)) {
    if (options_.by.empty()) return;
    EvaluateOptions brief = options_;
    brief.curves = false;
    const auto make_tally = [this, readout, brief] { return TallyOfTask(*model_, readout, brief); };
    if (!options_.bands) segments_.emplace_back(*model_, options_, std::nullopt, make_tally);
    if (const std::optional<Axis> bands = BandsOf(*model_, options_.by))
      segments_.emplace_back(*model_, options_, bands, make_tally);
  }

  size_t bytes() const override {
    size_t bytes = tally_->bytes();
    for (const SegmentTallies& segments : segments_) bytes += segments.bytes();
    return bytes;
  }

  absl::Status Add(const Table& table) override {
    if (table.rows() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const RowSampling::Rows drawn, sampling_.Read(table));
    ASSIGN_OR_RETURN(const TableResponses read,
                     ReadResponses(table, model_->spec, drawn.weights,
                                   {model_->classes, model_->numeric_classes}));
    left_out_.Add(read.left_out);
    rows_ += read.active.size();
    weight_ += read.responses.weights.sum();
    if (!std::isfinite(weight_)) return InvalidArgument("the sum of the row weights overflows");
    if (segments_.size() > 1 && (!segments_.front().Assign(table, read.active).ok() ||
                                 segments_.front().size() > kMaxValuesOfNumber))
      segments_.pop_front();
    if (!segments_.empty()) RETURN_IF_ERROR(segments_.back().Assign(table, read.active));
    auto next = read.active.begin();
    const auto add = [&](const ScoredRows& run) {
      const auto first = next;
      std::vector<uint32_t> rows;
      for (; next != read.active.end() && *next < run.first + run.count; ++next)
        rows.push_back(*next - run.first);
      if (rows.empty()) return;
      RunReadings readings = tally_->Read(run);
      if (!drawn.groups.empty()) readings.groups = std::span(drawn.groups).subspan(run.first);
      const Responses responses = read.responses.Rows({first, next});
      tally_->Add(run, readings, rows, responses);
      for (SegmentTallies& segments : segments_) segments.Add(run, readings, rows, responses);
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
    if (!segments_.empty()) segments_.front().Report(result);
    left_out_.Warn(model_->spec, result.warnings);
    std::ranges::copy(sampling_.warnings(), std::back_inserter(result.warnings));
    return result;
  }

 private:
  std::shared_ptr<const Model> model_;
  RowSampling sampling_;
  EvaluateOptions options_;
  std::unique_ptr<TaskTally> tally_;
  // By value, by band, or both for as long as the values are few.
  std::list<SegmentTallies> segments_;
  size_t rows_ = 0;
  double weight_ = 0;
  LeftOutRows left_out_;
  Warnings warnings_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::Create(std::shared_ptr<const Model> model,
                                                             EvaluateOptions options) {
  ASSIGN_OR_RETURN(const Readout readout, ReadoutOf(*model, options.decision));
  if (options.interval_level) RETURN_IF_ERROR(CheckIntervals(*model, *options.interval_level));
  if (options.abstain_below) RETURN_IF_ERROR(CheckAbstention(*model, *options.abstain_below));
  if (options.top_k > 0 && !model->is_classifier()) {
    return InvalidArgument("top_k needs a classifier, but this model is a regression");
  }
  if (options.bands && !BandsOf(*model, options.by)) {
    return InvalidArgument(
        "bands need segments by an input of numbers, with its range in training");
  }
  RowSampling sampling(options.sampling, {&model->spec});
  options.sampling.weights_are = sampling.meaning();
  return std::make_unique<TableEvaluator>(std::move(model), std::move(options), std::move(sampling),
                                          readout);
}

}  // namespace linserve
