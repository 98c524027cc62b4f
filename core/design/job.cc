#include "core/design/job.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/linalg/moments.h"

namespace linserve {
namespace {

TrainingData WithLossAndSolverResolved(TrainingData data) {
  Spec& spec = data.spec;
  ResolveFamily(data.classes.size(), spec.loss);
  if (data.classes.size() == 2 && !spec.loss.positive_class)
    spec.loss.positive_class = data.classes.back();
  WeightMeaning& meaning = spec.inference.weights_are;
  if (!spec.weight_column.empty() && meaning != WeightMeaning::kSampling) {
    // Trials are the frequencies of outcomes, and so the precisions of their proportion.
    if (TraitsOf(spec.loss.kind).logit_link) meaning = WeightMeaning::kPrecision;
    if (meaning == WeightMeaning::kUnspecified) meaning = WeightMeaning::kSampling;
  }
  if (!spec.absorb_columns.empty()) spec.penalty.lambdas = {0};
  if (!spec.solver.tolerance) {
    spec.solver.tolerance = spec.solver.kind == SolverKind::kSgd ? 1e-3 : 1e-8;
  }
  // The perceptron algorithm has no optimum for a penalty to move, so there is nothing to search.
  if (TraitsOf(spec.loss.kind).shape == LossShape::kPerceptron && spec.penalty.lambdas.empty()) {
    spec.penalty.lambdas = {0};
  }
  return data;
}

Responses WithClassWeights(const TrainingData& data) {
  const LossSpec& loss = data.spec.loss;
  Responses responses = data.responses;
  if (!data.spec.has_class_weights()) return responses;
  std::vector<double> totals(data.classes.size());
  for (const uint32_t row : data.active) totals[data.ClassOf(row)] += responses.weights[row];
  const double even = std::accumulate(totals.begin(), totals.end(), 0.0) / totals.size();
  std::vector<double> factors(totals.size(), 1);
  for (size_t k = 0; k < factors.size(); ++k) {
    const auto given = loss.class_weights.find(data.classes[k]);
    if (given != loss.class_weights.end()) factors[k] = given->second;
    if (loss.balance_classes) factors[k] = even / totals[k];
  }
  for (const uint32_t row : data.active) responses.weights[row] *= factors[data.ClassOf(row)];
  return responses;
}

// Between these sizes, the fourth powers that a spread of squared errors needs are finite.
double TargetScale(const Matrix& targets) {
  const double largest = targets.cwiseAbs().maxCoeff();
  return largest > 1e50 || largest < 1e-50 ? UnitScale(largest) : 1;
}

}  // namespace

Job::Job(TrainingData training_data, const TrainContext& train_context,
         std::optional<double> given_scale)
    : data(WithLossAndSolverResolved(std::move(training_data))),
      context(train_context),
      progress(train_context.progress),
      watch(
          [this] {
            progress.Tick();
            return context.cancelled && context.cancelled();
          },
          train_context.reserve_memory),
      readout(data.spec, data.classes),
      responses(classifies() ? WithClassWeights(data) : family().ForLoss(data.responses)) {
  if (classifies() || !family().quadratic()) return;
  target_scale = given_scale ? *given_scale : TargetScale(responses.targets);
  if (target_scale != 1) responses.targets *= target_scale;
}

void Job::SetLossParameter(double value) {
  data.spec.loss.*family().parameter = value;
  estimated_parameter = true;
  readout = Readout(data.spec, data.classes);
}

void Job::SetLink(LinkKind link, std::vector<double> bounds) {
  data.spec.loss.link = link;
  data.spec.loss.bounds = std::move(bounds);
  readout = Readout(data.spec, data.classes);
}

Vector Job::CountsOf(std::span<const uint32_t> some) const {
  if (spec().inference.weights_are != WeightMeaning::kFrequency)
    return Vector::Ones(std::ssize(some));
  return data.responses.weights(some).cwiseMax(1);
}

absl::Status Job::Reserve(MemoryClaim& claim, size_t features, double bytes, double passing) const {
  absl::Status status = claim.Resize(bytes, passing);
  if (status.ok()) return status;
  return {status.code(), fmt::format("{} features of {} rows do not fit: {}", features, rows,
                                     std::string(status.message()))};
}

absl::Status Job::Require(size_t features, double passing) const {
  MemoryClaim none = ClaimOn(&watch);
  return Reserve(none, features, 0, passing);
}

absl::Status Job::Alive() const { return StillWanted(&watch); }

}  // namespace linserve
