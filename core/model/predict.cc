#include "core/model/predict.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/contributions.h"
#include "core/model/intervals.h"
#include "core/model/scoring.h"

namespace linserve {
namespace {

template <typename T>
void AppendRun(std::vector<T>& all, std::vector<T> run) {
  if (all.empty()) {
    all = std::move(run);
  } else {
    all.insert(all.end(), run.begin(), run.end());
  }
}

absl::Status CheckPredictOptions(const Model& model, const PredictOptions& options) {
  if (options.reasons > kMostReasons) {
    return InvalidArgument("a row has at most {} reasons, not {}", kMostReasons, options.reasons);
  }
  if (options.reasons > 0 && model.spec.targets.size() > 1) {
    return InvalidArgument("reasons need a model with one target: ask for contributions instead");
  }
  if (!options.toward.empty() && options.reasons == 0) {
    return InvalidArgument("only reasons push toward something: say how many to give");
  }
  if (options.abstain_below) RETURN_IF_ERROR(CheckAbstention(model, *options.abstain_below));
  if (!model.is_classifier() && (options.top_k > 0 || options.distances)) {
    return InvalidArgument("{} a classifier, but this model is a regression",
                           options.distances ? "distances need" : "top_k needs");
  }
  return options.interval_level ? CheckIntervals(model, *options.interval_level) : absl::OkStatus();
}

void AddTopClasses(const Classification& classified, size_t classes, size_t top_k,
                   Predictions& out) {
  std::vector<int32_t> order(classes);
  const auto top_end = order.begin() + std::min(top_k, classes);
  for (size_t row = 0; row < classified.labels.size(); ++row) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, top_end, {}, [&](int32_t k) {
      return std::pair(-classified.rank_keys[row * classes + k], k);
    });
    out.top_labels.insert(out.top_labels.end(), order.begin(), top_end);
    if (classified.probabilities.empty()) continue;
    for (auto k = order.begin(); k != top_end; ++k) {
      out.top_probabilities.push_back(classified.probabilities[row * classes + *k]);
    }
  }
}

// Coefficients of zero put the boundary infinitely far away, unless the row lies on it.
std::vector<double> BoundaryDistances(const Model& model, std::vector<double> scores) {
  const Explainer explainer(model);
  const std::vector<long double>& lengths = explainer.Lengths();
  for (size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] != 0) scores[i] = static_cast<double>(scores[i] / lengths[i % lengths.size()]);
  }
  return scores;
}

}  // namespace

void Predictions::Append(Predictions later) {
  rows += later.rows;
  for (const auto numbers :
       {&Predictions::probabilities, &Predictions::values, &Predictions::lower, &Predictions::upper,
        &Predictions::top_probabilities, &Predictions::scores, &Predictions::distances,
        &Predictions::contributions}) {
    AppendRun(this->*numbers, std::move(later.*numbers));
  }
  AppendRun(labels, std::move(later.labels));
  AppendRun(top_labels, std::move(later.top_labels));
  AppendRun(reasons, std::move(later.reasons));
  AppendRun(abstained, std::move(later.abstained));
  baselines = std::move(later.baselines);
  AddNewWarnings(std::move(later.warnings), warnings);
}

absl::Status CheckAbstention(const Model& model, double probability) {
  if (!model.HasProbabilities()) {
    return InvalidArgument("abstaining needs probabilities, and this model has none");
  }
  if (probability >= 0 && probability <= 1) return absl::OkStatus();
  return InvalidArgument("the probability to abstain below must be from 0 to 1, not {}",
                         probability);
}

absl::StatusOr<Predictions> Predict(const Model& model, const Table& table,
                                    const PredictOptions& options, const RowObserver& observe) {
  if (table.rows() == 0) return InvalidArgument("the table is empty: it has no rows to predict");
  RETURN_IF_ERROR(CheckPredictOptions(model, options));
  ASSIGN_OR_RETURN(const Readout readout, ReadoutOf(model, options.decision));
  std::optional<Push> push;
  if (!options.toward.empty()) {
    ASSIGN_OR_RETURN(push, Push::Toward(model, options.toward));
  }
  Predictions out{.rows = table.rows()};
  std::optional<Explainer> explainer;
  if (options.contributions || options.reasons > 0) explainer.emplace(model);
  if (explainer && options.contributions) out.baselines = explainer->Baselines();

  const auto add = [&](const ScoredRows& rows) {
    if (observe) observe(rows);
    if (model.is_classifier()) {
      Classification classified = readout.Classify(rows.values());
      if (options.top_k > 0) AddTopClasses(classified, model.classes.size(), options.top_k, out);
      for (size_t row = 0; options.abstain_below && row < rows.count; ++row) {
        const size_t at = row * model.classes.size() + classified.labels[row];
        out.abstained.push_back(classified.probabilities[at] < *options.abstain_below);
      }
      AppendRun(out.labels, std::move(classified.labels));
      if (!options.omit_probabilities) {
        AppendRun(out.probabilities, std::move(classified.probabilities));
      }
    } else {
      AppendRun(out.values, rows.values());
    }
    if (options.scores) AppendRun(out.scores, rows.scores);
    if (options.distances) AppendRun(out.distances, rows.values());
    if (options.interval_level)
      AppendIntervals(model, rows, *options.interval_level, out.lower, out.upper);
    if (explainer && options.contributions) explainer->Explain(rows, out.contributions);
    if (explainer && options.reasons > 0) {
      const auto labels = std::span(out.labels).last(model.is_classifier() ? rows.count : 0);
      AppendReasons(model, *explainer, rows, labels, options.reasons, push, out.reasons);
    }
  };
  RETURN_IF_ERROR(ScoreTable(model, table, out.warnings, add,
                             options.interval_level ? IntervalNumbers(model) : 0));
  RETURN_IF_ERROR(CheckNoOverflow(out.upper, model.output_count(), table.first_row()));
  if (options.distances) out.distances = BoundaryDistances(model, std::move(out.distances));
  return out;
}

}  // namespace linserve
