#include "core/design/job.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/linalg/moments.h"
#include "core/loss/loss.h"

namespace linserve {
namespace {

void ResolveLossAndSolver(const std::vector<std::string>& classes, Spec& spec) {
  LossSpec& loss = spec.loss;
  if (loss.kind == LossKind::kUnspecified) {
    loss.kind = classes.empty() ? LossKind::kSquared : LossKind::kLogistic;
  }
  if (classes.size() == 2) {
    if (loss.multiclass == Multiclass::kOneVsAll) loss.multiclass = Multiclass::kUnspecified;
    if (!loss.positive_class) loss.positive_class = classes.back();
  } else if (!classes.empty() && loss.multiclass == Multiclass::kUnspecified) {
    loss.multiclass =
        loss.kind == LossKind::kLogistic ? Multiclass::kSoftmax : Multiclass::kOneVsAll;
  }
  if (!spec.solver.tolerance)
    spec.solver.tolerance = spec.solver.kind == SolverKind::kSgd ? 1e-3 : 1e-8;
  // The perceptron algorithm has no optimum for a penalty to move, so there is nothing to search.
  if (loss.kind == LossKind::kPerceptron && spec.penalty.lambdas.empty())
    spec.penalty.lambdas = {0};
}

std::vector<double> WithClassWeights(const TrainingData& data) {
  const LossSpec& loss = data.spec.loss;
  std::vector<double> weights = data.weights;
  if (!loss.balance_classes && loss.class_weights.empty()) return weights;
  const auto label = [&](uint32_t row) { return static_cast<size_t>(data.targets[row]); };
  std::vector<double> totals(data.classes.size());
  for (const uint32_t row : data.active) totals[label(row)] += weights[row];
  const double even = std::accumulate(totals.begin(), totals.end(), 0.0) / totals.size();
  std::vector<double> factors(totals.size(), 1);
  for (size_t k = 0; k < factors.size(); ++k) {
    const auto given = loss.class_weights.find(data.classes[k]);
    if (given != loss.class_weights.end()) factors[k] = given->second;
    if (loss.balance_classes) factors[k] = even / totals[k];
  }
  for (const uint32_t row : data.active) weights[row] *= factors[label(row)];
  return weights;
}

double TargetScale(const TrainingData& data) {
  const size_t targets = data.spec.targets.size();
  double largest = 0;
  for (const uint32_t row : data.active) {
    for (size_t k = 0; k < targets; ++k) {
      largest = std::max(largest, std::abs(data.targets[row * targets + k]));
    }
  }
  return largest > 1e50 || largest < 1e-50 ? UnitScale(largest) : 1;
}

}  // namespace

Job::Job(TrainingData training_data, const TrainContext& train_context)
    : data(std::move(training_data)), context(train_context), watch(train_context.cancelled) {
  ResolveLossAndSolver(data.classes, data.spec);
  link = LinkOf(data.spec, data.classes, {});
  weights = WithClassWeights(data);
  if (!classifies()) target_scale = TargetScale(data);
}

size_t Job::outputs() const {
  if (!classifies()) return spec().targets.size();
  return link.softmax ? link.classes : link.sigmoids.size();
}

bool Job::has_probabilities() const { return TraitsOf(spec().loss.kind).probability_slope > 0; }

void Job::Report(Stage stage, size_t step, double fraction) const {
  if (context.progress) context.progress({stage, step, std::clamp(fraction, 0.0, 1.0)});
}

absl::Status Job::Reserve(size_t features, double bytes) const {
  if (!context.reserve_memory || bytes == 0) return absl::OkStatus();
  absl::Status status = context.reserve_memory(static_cast<size_t>(std::min(bytes, 1e18)));
  if (status.ok()) return status;
  return {status.code(), fmt::format("{} features of {} rows do not fit: {}", features, rows,
                                     std::string(status.message()))};
}

absl::Status Job::Alive() const {
  return watch.Cancelled() ? absl::CancelledError("training was cancelled") : absl::OkStatus();
}

}  // namespace linserve
