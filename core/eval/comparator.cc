#include "core/eval/comparator.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>

#include "core/data/binding.h"
#include "core/data/spelling.h"
#include "core/eval/overlap.h"
#include "core/eval/sampling.h"
#include "core/eval/task_tally.h"
#include "core/model/contributions.h"
#include "core/model/read_responses.h"

namespace linserve {
namespace {

constexpr size_t kMostEffectChanges = 100;
// Two fits of one model differ by rounding, which can be steady enough to pass a test. Solvers
// stop at a relative 1e-8, so a difference below this share of the error means nothing.
constexpr long double kRoundingShare = 1e-9L;

// Training and prediction sum in other orders and coordinates.
constexpr double kSameErrorShare = 1e-6;

// The errors of a few rows are too skewed for Student's t. A tie needs more, since rows on which
// two versions happen to agree show no variance at all.
constexpr double kFewestRowsToJudge = 10;
constexpr double kFewestRowsToTie = 30;
// Even a version that halves its error on its training rows gains only 1% from this share of them.
constexpr double kHarmlessOverlap = 0.02;

// What a model estimates of its targets. The Huber loss counts as a robust fit of the mean.
std::string EstimandOf(const Model& model) {
  const LossSpec& loss = model.spec.loss;
  if (loss.kind == LossKind::kQuantile) {
    return fmt::format("the {} quantile", loss.quantile.value_or(0.5));
  }
  if (!model.is_classifier()) return "the mean";
  if (loss.balance_classes) return "balanced classes";
  std::vector<std::string> weights;
  for (const auto& [label, weight] : loss.class_weights) {
    if (weight != 1) weights.push_back(fmt::format("{}={}", label, weight));
  }
  return weights.empty() ? "unweighted classes" : "the class weights " + QuotedList(weights);
}

absl::Status CheckComparable(const NamedModel& a, const NamedModel& b) {
  const auto refuse = [&](const char* what, const std::string& first, const std::string& second) {
    return InvalidArgument("{} and {} cannot be compared, because their {} differ: {} against {}",
                           a.name, b.name, what, first, second);
  };
  const auto task = [](const Model& model) {
    return model.is_classifier() ? "classification" : "regression";
  };
  if (!std::ranges::is_permutation(a.model.spec.targets, b.model.spec.targets))
    return refuse("targets", QuotedList(a.model.spec.targets), QuotedList(b.model.spec.targets));
  if (a.model.is_classifier() != b.model.is_classifier())
    return refuse("tasks", task(a.model), task(b.model));
  if (EstimandOf(a.model) != EstimandOf(b.model))
    return refuse("aims", EstimandOf(a.model), EstimandOf(b.model));
  std::vector<std::string> first = a.model.classes;
  std::vector<std::string> second = b.model.classes;
  std::ranges::sort(first);
  std::ranges::sort(second);
  std::vector<std::string> unshared;
  std::ranges::set_symmetric_difference(first, second, std::back_inserter(unshared));
  if (unshared.empty()) return absl::OkStatus();
  return refuse("classes", QuotedList(first),
                fmt::format("{}; only one has {}", QuotedList(second), QuotedList(unshared)));
}

// Huber's delta and the negative binomial's theta are left out, since each fit estimates its own.
bool HaveOneLoss(const Model& a, const Model& b) {
  const LossSpec& first = a.spec.loss;
  const LossSpec& second = b.spec.loss;
  return first.kind == second.kind && first.multiclass == second.multiclass &&
         first.power == second.power && first.quantile == second.quantile &&
         !first.linked_squares() && !second.linked_squares() &&
         first.log_target == second.log_target && a.HasProbabilities() == b.HasProbabilities();
}

// How a row's error is measured, so that it means the same for both models.
struct Yardstick {
  ErrorKind kind = ErrorKind::kSquared;
  // In the target's units, whatever the loss: the pinball loss of a quantile, or the squared error.
  bool of_predictions = false;
};

// One model's results for the rows of a table.
struct RowOutcomes {
  Vector weights;  // zero for a row that is left out
  Vector errors;
  std::vector<double> contributions;
};

class Contender {
 public:
  Contender(NamedModel named, Readout readout, Yardstick yardstick)
      : named_(std::move(named)), readout_(std::move(readout)), yardstick_(yardstick) {}

  absl::StatusOr<RowOutcomes> Score(const Table& table, const std::vector<double>& weights) {
    const Model& model = named_.model;
    ASSIGN_OR_RETURN(
        const TableResponses read,
        ReadResponses(table, model.spec, weights, {model.classes, model.numeric_classes}));
    left_out_.Add(read.left_out);
    RowOutcomes outcomes{.weights = read.responses.weights,
                         .errors = Vector::Zero(read.responses.rows())};
    const Explainer explainer(model);
    const auto add = [&](const ScoredRows& run) {
      explainer.Explain(run, outcomes.contributions);
      const std::span<const uint32_t> active(
          std::ranges::lower_bound(read.active, run.first),
          std::ranges::lower_bound(read.active, run.first + run.count));
      if (active.empty()) return;
      if (!model.row_hashes.empty()) {
        std::ranges::copy(HashLabeledRows(*run.inputs, read.responses.targets, active),
                          std::back_inserter(hashes_));
      }
      std::vector<uint32_t> rows(active.begin(), active.end());
      for (uint32_t& row : rows) row -= run.first;
      const Vector errors = Errors(run, rows, read.responses.Rows(active));
      for (Index i = 0; i < errors.size(); ++i) outcomes.errors[active[i]] = errors[i];
    };
    RETURN_IF_ERROR(ScoreTable(model, table, warnings_, add));
    for (Index row = 0; row < outcomes.errors.size(); ++row) {
      if (std::isfinite(outcomes.errors[row])) continue;
      return InvalidArgument("{}: the error of {} is too large to represent",
                             RowName(table.RowNumber(row)), named_.name);
    }
    return outcomes;
  }

  // How many of the `rows` the model was trained on. `error` is its mean error over them.
  double RowsTrainedOn(size_t rows, double error, const Interval& interval) const {
    const Model& model = named_.model;
    if (!model.row_hashes.empty()) {
      if (const double count = CountTrainingRows(model, hashes_); count > 0) return count;
    }
    // Without hashes the error must tell. Other rows would not repeat both training's count and its
    // error, and would seldom have training's error while clearly beating validation's.
    const FitSummary& summary = model.summary;
    const std::string metric = NameOf(yardstick_.kind);
    const auto trained = summary.training_metrics.find(metric);
    if (trained == summary.training_metrics.end()) return 0;
    const bool same =
        rows == summary.rows && std::abs(error - trained->second) < kSameErrorShare * error;
    const auto is_beaten = [&](const Candidate& one) {
      return one.chosen && interval.upper < one.validation_error - one.validation_spread;
    };
    const bool flattered = model.row_hashes.empty() && summary.validation &&
                           summary.validation->metric == metric &&
                           interval.lower <= trained->second && trained->second <= interval.upper &&
                           std::ranges::any_of(summary.validation->candidates, is_beaten);
    return same || flattered ? static_cast<double>(std::min(rows, summary.rows)) : 0;
  }

  const NamedModel& named() const { return named_; }

  void Warn(Warnings& warnings) const {
    Warnings own = warnings_;
    left_out_.Warn(named_.model.spec, own);
    for (Warning& warning : own) {
      warning.message = fmt::format("{}: {}", named_.name, warning.message);
      warnings.push_back(std::move(warning));
    }
  }

 private:
  // As in validation, several targets' errors are averaged, and their losses summed.
  Vector Errors(const ScoredRows& run, std::span<const uint32_t> rows,
                const Responses& responses) const {
    Matrix each;
    if (yardstick_.of_predictions) {
      const Matrix misses = responses.targets - RowsOf(run.values(), run.count, rows);
      const double q = named_.model.spec.loss.quantile.value_or(0.5);
      each = yardstick_.kind == ErrorKind::kSquared ? Matrix(misses.cwiseAbs2())
                                                    : (q * misses).cwiseMax((q - 1) * misses);
    } else {
      each =
          readout_.Errors(yardstick_.kind, ScoresAt(run, rows),
                          readout_.classifies() ? responses : readout_.family().ForLoss(responses));
    }
    const Index terms = yardstick_.kind == ErrorKind::kTrainingLoss ? 1 : each.cols();
    return each.rowwise().sum() / static_cast<double>(terms);
  }

  NamedModel named_;
  Readout readout_;
  Yardstick yardstick_;
  LeftOutRows left_out_;
  Warnings warnings_;
  std::vector<uint32_t> hashes_;
};

class PairedComparator final : public Comparator {
 public:
  PairedComparator(Contender model, Contender candidate, EffectChangeTally effects, ErrorKind kind,
                   const CompareOptions& options)
      : model_(std::move(model)),
        candidate_(std::move(candidate)),
        effects_(std::move(effects)),
        kind_(kind),
        options_(options),
        sampling_(options.sampling, {&model_.named().model.spec, &candidate_.named().model.spec}),
        errors_(sampling_.meaning()) {}

  size_t group_bytes() const override { return errors_.bytes(); }

  absl::Status Add(const Table& table, const Table& candidate_table) override {
    if (table.rows() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const RowSampling::Rows drawn, sampling_.Read(table));
    ASSIGN_OR_RETURN(const RowOutcomes before, model_.Score(table, drawn.weights));
    ASSIGN_OR_RETURN(const RowOutcomes after, candidate_.Score(candidate_table, drawn.weights));
    const Vector weights = before.weights.cwiseMin(after.weights);
    for (Index row = 0; row < weights.size(); ++row) {
      if (weights[row] == 0) continue;
      const long double first = before.errors[row];
      const long double second = after.errors[row];
      errors_.Add({first, second, second - first}, weights[row],
                  drawn.groups.empty() ? Group() : drawn.groups[row]);
      ++rows_;
    }
    if (!std::isfinite(errors_.rows()))
      return InvalidArgument("the sum of the row weights overflows");
    effects_.Add(before.contributions, after.contributions, Span(weights));
    return absl::OkStatus();
  }

  absl::StatusOr<Comparison> Finish() const override {
    if (rows_ < 2) {
      return InvalidArgument("a comparison needs 2 rows with a weight and a target, and has {}",
                             rows_);
    }
    const long double difference = errors_.Mean(kDifference);
    const Interval interval =
        MeanInterval(difference, errors_.VarianceOf(kDifference), errors_.rows());
    const long double rounding = difference == 0 ? 0 : kRoundingShare * errors_.Mean(kModel);
    Comparison comparison{.rows = rows_,
                          .metric = NameOf(kind_),
                          .model_error = static_cast<double>(errors_.Mean(kModel)),
                          .candidate_error = static_cast<double>(errors_.Mean(kCandidate)),
                          .difference = static_cast<double>(difference),
                          .lower = static_cast<double>(interval.lower - rounding),
                          .upper = static_cast<double>(interval.upper + rounding),
                          .effect_changes = effects_.Finish(kMostEffectChanges)};
    DoubtRows(comparison);
    if (comparison.doubt.empty()) Judge(comparison);
    model_.Warn(comparison.warnings);
    candidate_.Warn(comparison.warnings);
    std::ranges::copy(sampling_.warnings(), std::back_inserter(comparison.warnings));
    return comparison;
  }

 private:
  enum Figure { kModel, kCandidate, kDifference, kFigures };

  // Sets `doubt` where these rows can give no verdict.
  void DoubtRows(Comparison& comparison) const {
    if (errors_.EffectiveRows() < kFewestRowsToJudge - 0.5) {
      comparison.doubt = "the rows are too few to judge by";
    } else if (errors_.groups() == 1) {
      comparison.doubt = "the rows all lie in one group, which is too few to judge by";
    }
    for (const Figure side : {kModel, kCandidate}) {
      const Contender& contender = side == kModel ? model_ : candidate_;
      const long double error = errors_.Mean(side);
      const double count =
          contender.RowsTrainedOn(rows_, static_cast<double>(error),
                                  ErrorInterval(error, errors_.VarianceOf(side), errors_.rows()));
      const auto trained = static_cast<double>(contender.named().model.summary.rows);
      if (count < kHarmlessOverlap * static_cast<double>(rows_)) continue;
      if (!options_.reveal_overlap && count < trained / 2) continue;
      const std::string& name = contender.named().name;
      const bool most = count > 0.75 * static_cast<double>(rows_);
      comparison.doubt =
          fmt::format("{} was trained on {}these rows", name, most ? "" : "some of ");
      comparison.warnings.push_back(
          {WarningReason::kOverfitting,
           fmt::format("{}: {} rows that it was trained on, so it looks better than it is; compare "
                       "on rows that neither version has seen",
                       name, most ? "these are the" : "some of these are")});
    }
  }

  void Judge(Comparison& comparison) const {
    // One wild row can inflate the error, and with it the margin. It also widens the interval, so
    // the margin is a share of the least that the error may be.
    const long double least_error =
        MeanInterval(errors_.Mean(kModel), errors_.VarianceOf(kModel), errors_.rows()).lower;
    const double margin = options_.tie_margin * std::max(0.0, static_cast<double>(least_error));
    const double rows = errors_.EffectiveRows();
    // By the rule of three, labels that agree on n rows may still differ on 3 rows in n.
    const double unseen = kind_ == ErrorKind::kZeroOne ? comparison.difference + 3 / rows : 0;
    const double worst = std::max(comparison.upper, unseen);
    if (comparison.upper < 0) {
      comparison.verdict = Verdict::kBetter;
    } else if (comparison.lower > 0) {
      comparison.verdict = Verdict::kWorse;
    } else if (rows < kFewestRowsToTie - 0.5) {
      comparison.doubt = "the rows are too few to show that the candidate is no worse";
    } else if (worst > margin) {
      comparison.doubt = fmt::format(
          "the candidate's error may be higher by {:.3g}, and a tie allows {:.3g}; the rows are "
          "too few or too noisy",
          worst, margin);
    } else {
      comparison.verdict = Verdict::kTie;
    }
  }

  Contender model_;
  Contender candidate_;
  EffectChangeTally effects_;
  ErrorKind kind_;
  CompareOptions options_;
  RowSampling sampling_;
  MeanTally<kFigures> errors_;
  size_t rows_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Comparator>> Comparator::Create(const NamedModel& model,
                                                               const NamedModel& candidate,
                                                               const CompareOptions& options) {
  RETURN_IF_ERROR(CheckComparable(model, candidate));
  if (!(options.tie_margin >= 0 && options.tie_margin <= 1)) {
    return InvalidArgument("the margin for a tie is a share from 0 to 1, not {}",
                           options.tie_margin);
  }
  ASSIGN_OR_RETURN(Readout first, ReadoutOf(model.model));
  // A regression's errors come from one readout, so that both have the same delta or theta.
  ASSIGN_OR_RETURN(Readout second, ReadoutOf(first.classifies() ? candidate.model : model.model));
  Yardstick yardstick{.kind = first.validation_error()};
  if (model.model.HasProbabilities() && candidate.model.HasProbabilities()) {
    yardstick.kind = ErrorKind::kLogLoss;
  } else if (!HaveOneLoss(model.model, candidate.model)) {
    yardstick = {.kind = first.classifies() ? ErrorKind::kZeroOne : ErrorKind::kSquared,
                 .of_predictions = !first.classifies()};
    if (model.model.spec.loss.kind == LossKind::kQuantile)
      yardstick.kind = ErrorKind::kTrainingLoss;
  }
  return std::make_unique<PairedComparator>(Contender(model, std::move(first), yardstick),
                                            Contender(candidate, std::move(second), yardstick),
                                            EffectChangeTally(model.model, candidate.model),
                                            yardstick.kind, options);
}

size_t Comparator::BytesOfARow(const Model& model, const Model& candidate) {
  constexpr size_t kNumbersBesideContributions = 8;
  const auto numbers = [](const Model& one) {
    return one.output_count() * (one.schema.size() + kNumbersBesideContributions);
  };
  return (numbers(model) + numbers(candidate)) * sizeof(double);
}

}  // namespace linserve
