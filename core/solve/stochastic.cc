#include "core/solve/stochastic.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/solve/row_order.h"

namespace linserve {
namespace {

double RowScore(const Entries& row, const Coefficients& coefficients, Index output) {
  double score = 0;
  for (size_t e = 0; e < row.indices.size(); ++e) {
    score += row.values[e] * coefficients(row.indices[e], output);
  }
  return score;
}

void AddRow(const Entries& row, double factor, Index output, Coefficients& coefficients) {
  for (size_t e = 0; e < row.indices.size(); ++e) {
    coefficients(row.indices[e], output) += factor * row.values[e];
  }
}

// One gradient step on the loss of a batch, scaled to stand for all rows.
void StepOnBatch(const LocalObjective& objective, std::span<const uint32_t> batch, double rate,
                 std::vector<Entries>& rows, Coefficients& coefficients) {
  const Index size = static_cast<Index>(batch.size());
  Matrix scores(size, coefficients.cols());
  Matrix curvature(size, coefficients.cols());
  for (Index i = 0; i < size; ++i) {
    objective.x.LoadRow(batch[i], rows[i]);
    for (Index k = 0; k < coefficients.cols(); ++k)
      scores(i, k) = RowScore(rows[i], coefficients, k);
  }
  const Responses responses = objective.responses.Rows(batch);
  responses.AddOffsets(0, scores);
  objective.loss.Evaluate(&responses.targets(0, objective.fit), responses.weights.data(), scores,
                          curvature);
  scores *= -rate * static_cast<double>(objective.x.rows()) / static_cast<double>(rows.size());
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < coefficients.cols(); ++k) AddRow(rows[i], scores(i, k), k, coefficients);
  }
}

// Runs one epoch and returns the mean of its iterates.
Coefficients RunEpoch(const LocalObjective& objective, std::span<const uint32_t> order,
                      size_t batch_size, double rate, Coefficients& coefficients) {
  const DesignMatrix& x = objective.x;
  x.CountPass();
  // Decay and the mean touch every coefficient. With wide sparse rows they wait for several
  // batches.
  const double batch_cost = x.ProductCost() / x.rows() * batch_size;
  const size_t stretch = batch_size * (1 + static_cast<size_t>(x.width() / batch_cost));
  std::vector<Entries> rows(batch_size);
  Coefficients mean = Coefficients::Zero(coefficients.rows(), coefficients.cols());
  for (size_t begin = 0; begin < order.size() && !x.watch().Cancelled(); begin += stretch) {
    const size_t end = std::min(order.size(), begin + stretch);
    for (size_t first = begin; first < end; first += batch_size) {
      StepOnBatch(objective, order.subspan(first, std::min(batch_size, end - first)), rate, rows,
                  coefficients);
    }
    const auto count = static_cast<double>(end - begin);
    coefficients = objective.penalty.Shrink(coefficients, rate * count / batch_size);
    mean += count / order.size() * coefficients;
  }
  return mean;
}

// A step on a row x is stable for the squared loss up to the rate 2 / |x|^2.
double FirstRate(const LocalObjective& objective) {
  const double mean_squared_norm =
      objective.x.MultiplyTransposed(objective.responses.weights, /*squared=*/true).sum();
  return mean_squared_norm > 0 ? 2 / mean_squared_norm : 1;
}

}  // namespace

Solution StochasticDescent(const LocalObjective& objective, Coefficients start,
                           const SolverSpec& spec, double curvature, Method* judge,
                           const Stopping& stopping) {
  constexpr size_t kFirstCheck = 8;
  const size_t batch_size = std::min<size_t>(spec.batch_size.value_or(32), objective.x.rows());
  double rate = spec.learning_rate ? *spec.learning_rate : FirstRate(objective) / curvature;
  RowOrder order(objective.x.rows(), spec.seed);
  Coefficients coefficients = start;
  Point best = objective.At(std::move(start));
  double checked_value = best.value;
  Solution solution{.solver = "stochastic gradient descent", .measure = 1};
  while (!solution.converged && solution.iterations < stopping.max_iterations &&
         !objective.x.watch().Cancelled()) {
    Point point =
        objective.At(RunEpoch(objective, order.Shuffled(), batch_size, rate, coefficients));
    const size_t epoch = ++solution.iterations;
    if (point.value < best.value) {
      best = std::move(point);
    } else if (point.value < 2 * best.value) {
      rate *= 0.9;  // noise has caught up with progress
    } else {
      rate /= 4;
      coefficients = best.coefficients;
    }
    // Checks come when the epochs have doubled.
    if ((epoch & (epoch - 1)) != 0 && epoch != stopping.max_iterations) continue;
    const double gain = std::exchange(checked_value, best.value) - best.value;
    if (epoch < kFirstCheck && epoch != stopping.max_iterations) continue;
    const double distance = judge ? judge->Propose(objective, best, stopping).distance : gain;
    solution.measure = stopping.Measure(distance, best.value);
    solution.converged = solution.measure <= stopping.tolerance && (judge || gain > 0);
    if (stopping.report) stopping.report(epoch, solution.measure);
  }
  solution.objective = best.value;
  solution.coefficients = std::move(best.coefficients);
  solution.scores = std::move(best.scores);
  return solution;
}

Solution RunPerceptron(const LocalObjective& objective, const SolverSpec& spec,
                       const Stopping& stopping) {
  const DesignMatrix& x = objective.x;
  RowOrder order(x.rows(), spec.seed);
  Coefficients coefficients = Coefficients::Zero(x.width(), 1);
  Coefficients mean = coefficients;
  Solution solution{.coefficients = coefficients, .solver = "perceptron", .measure = 1};
  const auto keep_if_best = [&](const Coefficients& candidate) {
    const Eigen::ArrayXd margins = objective.targets().cwiseProduct(x.Multiply(candidate).col(0));
    const double mistakes = (margins <= 0).select(objective.responses.weights.array(), 0).sum();
    if (mistakes >= solution.measure) return;
    solution.coefficients = candidate;
    solution.measure = mistakes;
    solution.converged = mistakes == 0;
  };
  Entries row;
  while (!solution.converged && solution.iterations < stopping.max_iterations &&
         !x.watch().Cancelled()) {
    x.CountPass();
    for (const uint32_t i : order.Shuffled()) {
      x.LoadRow(i, row);
      const double y = objective.targets()[i];
      if (y * RowScore(row, coefficients, 0) > 0) continue;
      AddRow(row, y * objective.responses.weights[i] * static_cast<double>(x.rows()), 0,
             coefficients);
    }
    coefficients = objective.penalty.Shrink(coefficients, 1);
    // Where no line separates the rows, the iterates never settle but their mean does.
    mean += (coefficients - mean) / static_cast<double>(++solution.iterations);
    keep_if_best(coefficients);
    keep_if_best(mean);
    if (stopping.report) stopping.report(solution.iterations, solution.measure);
  }
  Point best = objective.At(solution.coefficients);
  solution.objective = best.value;
  solution.scores = std::move(best.scores);
  return solution;
}

}  // namespace linserve
