#include "server/live/answers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/data/levels.h"

namespace linserve::server {
namespace {

// Two values disagree where they differ by more than this share of the served one.
constexpr double kDisagreeingShare = 0.1;

struct RowDifference {
  bool disagrees = false;
  double distance = 0;
};

RowDifference OfValues(const Answers& served, const Answers& shadow, size_t row) {
  RowDifference difference;
  const size_t targets = served.model.output_count();
  for (size_t i = row * targets; i < (row + 1) * targets; ++i) {
    const double distance = std::abs(shadow.values[i] - served.values[i]);
    difference.disagrees |= distance > kDisagreeingShare * std::abs(served.values[i]);
    difference.distance = std::clamp(distance, difference.distance, 1e300);
  }
  return difference;
}

// `twins` has each served class's position among the shadow's. The distance is total variation.
RowDifference OfClasses(const Answers& served, const Answers& shadow, size_t row,
                        const std::vector<std::optional<size_t>>& twins) {
  const bool disagrees = twins[served.labels[row]] != static_cast<size_t>(shadow.labels[row]);
  if (served.probabilities.empty() || shadow.probabilities.empty())
    return {.disagrees = disagrees, .distance = disagrees ? 1.0 : 0.0};
  const double* own = &served.probabilities[row * twins.size()];
  const double* other = &shadow.probabilities[row * shadow.model.classes.size()];
  double moved = 0;
  for (size_t k = 0; k < twins.size(); ++k)
    moved += std::max(0.0, own[k] - (twins[k] ? other[*twins[k]] : 0));
  return {.disagrees = disagrees, .distance = moved};
}

}  // namespace

void TakeSoundRows(const Table& table, absl::FunctionRef<bool(const Table&, size_t)> take) {
  std::vector<std::pair<size_t, size_t>> parts = {{0, table.rows()}};
  while (!parts.empty()) {
    const auto [first, count] = parts.back();
    parts.pop_back();
    if (take(table.Slice(first, count), first) || count < 2) continue;
    parts.emplace_back(first + count / 2, count - count / 2);
    parts.emplace_back(first, count / 2);
  }
}

Answers::Answers(const Model& scorer, const Table& table) : model(scorer), scored(table.rows()) {
  const size_t rows = table.rows();
  const double unknown = std::numeric_limits<double>::quiet_NaN();
  labels.assign(model.is_classifier() ? rows : 0, -1);
  probabilities.assign(model.HasProbabilities() ? rows * model.classes.size() : 0, unknown);
  values.assign(model.is_classifier() ? 0 : rows * model.output_count(), unknown);
  scores.assign(rows * model.output_count(), unknown);
  const auto is_absent = [&](const InputColumn& input) { return !table.Find(input.name); };
  if (std::ranges::any_of(model.schema, is_absent)) return;
  TakeSoundRows(table, [&](const Table& part, size_t first) {
    const absl::StatusOr<Predictions> predicted = Predict(model, part, {.scores = true});
    if (!predicted.ok()) return false;
    const auto place = [&](const auto& from, auto& to) {
      std::ranges::copy(from, to.data() + first * (to.size() / rows));
    };
    place(predicted->labels, labels);
    place(predicted->probabilities, probabilities);
    place(predicted->values, values);
    place(predicted->scores, scores);
    for (size_t row = first; row < first + part.rows(); ++row) scored[row] = true;
    return true;
  });
}

ShadowCounts CompareAnswers(const Answers& served, const Answers& shadow) {
  std::vector<std::optional<size_t>> twins;
  twins.reserve(served.model.classes.size());
  for (const std::string& label : served.model.classes)
    twins.push_back(FindLabel(shadow.model.classes, shadow.model.numeric_classes, label));
  ShadowCounts counts;
  for (size_t row = 0; row < served.scored.size(); ++row) {
    if (!served.scored[row] || !shadow.scored[row]) {
      ++counts.failed;
      continue;
    }
    const auto [disagrees, distance] =
        twins.empty() ? OfValues(served, shadow, row) : OfClasses(served, shadow, row, twins);
    counts.Add({.scored = 1,
                .disagreements = disagrees ? 1 : 0,
                .distances = distance,
                .farthest = distance});
  }
  return counts;
}

}  // namespace linserve::server
