#include "core/model/predict.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/contributions.h"
#include "core/model/scores.h"
#include "core/model/scoring.h"
#include "core/model/student_t.h"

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
  if (!model.is_classifier() && (options.top_k > 0 || options.distances)) {
    return InvalidArgument("{} a classifier, but this model is a regression",
                           options.distances ? "distances need" : "top_k needs");
  }
  if (!options.interval_level) return absl::OkStatus();
  if (!(*options.interval_level > 0 && *options.interval_level < 1)) {
    return InvalidArgument("the interval level must lie between 0 and 1, not {}",
                           *options.interval_level);
  }
  if (model.is_classifier()) {
    return InvalidArgument("prediction intervals need a regression, but this is a classifier");
  }
  if (!model.uncertainty || model.uncertainty->interval_factor.empty()) {
    const std::string& reason = model.summary.no_inference_reason;
    return InvalidArgument("this model has no prediction intervals: {}",
                           reason.empty() ? "they need --lambda 0" : reason);
  }
  return absl::OkStatus();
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
  const size_t outputs = model.output_count();
  std::vector<long double> squares(outputs);  // which neither overflow nor underflow
  for (size_t i = 0; i < model.coefficients.size(); ++i) {
    squares[i % outputs] += static_cast<long double>(model.coefficients[i]) * model.coefficients[i];
  }
  for (size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] != 0)
      scores[i] = static_cast<double>(scores[i] / std::sqrt(squares[i % outputs]));
  }
  return scores;
}

// value +- t * s * sqrt(1 + |F'u|^2), with u the centred features and a 1.
void AddIntervals(const Model& model, const Uncertainty& uncertainty, const ScoredRows& rows,
                  double level, Predictions& out) {
  const std::span<const double> factor = uncertainty.interval_factor;
  const size_t rank = factor.size() / (model.feature_count() + 1);
  const std::vector<double> projected =
      LinearScores(rows.blocks, rows.count, model.centers, factor.first(factor.size() - rank),
                   factor.last(rank));
  const double critical = CriticalValue(level, uncertainty.degrees_of_freedom);
  for (size_t row = 0; row < rows.count; ++row) {
    const double* u = &projected[row * rank];
    const double stretch = critical * std::sqrt(std::inner_product(u, u + rank, u, 1.0));
    for (size_t k = 0; k < model.output_count(); ++k) {
      const double value = rows.scores[row * model.output_count() + k];
      const double margin = stretch * model.summary.residual_std_devs[k];
      out.lower.push_back(value - margin);
      out.upper.push_back(value + margin);
    }
  }
}

}  // namespace

absl::StatusOr<Predictions> Predict(const Model& model, const Table& table,
                                    const PredictOptions& options) {
  if (table.rows() == 0) return InvalidArgument("the table is empty: it has no rows to predict");
  RETURN_IF_ERROR(CheckPredictOptions(model, options));
  ASSIGN_OR_RETURN(const DecisionRule rule, RuleFor(model, options.decision));
  Predictions out{.rows = table.rows()};
  std::optional<Explainer> explainer;
  if (options.contributions) out.baselines = explainer.emplace(model).Baselines();

  RETURN_IF_ERROR(ScoreTable(model, table, out.warnings, [&](const ScoredRows& rows) {
    if (model.is_classifier()) {
      Classification classified = Classify(model, rule, rows.scores);
      if (options.top_k > 0) AddTopClasses(classified, model.classes.size(), options.top_k, out);
      AppendRun(out.labels, std::move(classified.labels));
      if (!options.omit_probabilities) {
        AppendRun(out.probabilities, std::move(classified.probabilities));
      }
    } else {
      AppendRun(out.values, rows.scores);
    }
    if (options.scores) AppendRun(out.scores, rows.scores);
    if (options.distances) AppendRun(out.distances, rows.scores);
    if (options.interval_level && model.uncertainty) {
      AddIntervals(model, *model.uncertainty, rows, *options.interval_level, out);
    }
    if (explainer) explainer->Explain(rows, out.contributions);
  }));
  if (options.distances) out.distances = BoundaryDistances(model, std::move(out.distances));
  return out;
}

}  // namespace linserve
