#include "core/solve/dual_descent.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/solve/row_order.h"

namespace linserve {
namespace {

// The coefficients are always the sum over rows of weight x slope x features, over the ridge. The
// intercept has no ridge, so it is given one around a centre, which moves to it after each epoch.
class DualDescent {
 public:
  DualDescent(const LocalObjective& objective, Slopes slopes, const Vector& inverse_ridge,
              double intercept)
      : objective_(objective),
        x_(objective.x),
        slopes_(slopes),
        columns_(x_.width()),
        states_(x_.rows()),
        order_(x_.rows(), 0) {
    for (Index j = 0; j < x_.width(); ++j) columns_[j].inverse_ridge = inverse_ridge[j];
    if (x_.intercept()) columns_.back().coefficient = intercept;
    const Responses& responses = objective.responses;
    for (Index i = 0; i < x_.rows(); ++i) {
      const double target = objective.targets()[i];
      states_[i] = {.target = target,
                    .offset = responses.has_offsets() ? responses.offsets[i] : 0,
                    .weight = responses.weights[i]};
    }
  }

  // Gives each row that is in play its best slope, and returns the gap that those rows showed.
  double RunEpoch() {
    const std::span<const uint32_t> rows = order_.Shuffled();
    // Counting at least a fiftieth of the rows bounds the epochs too.
    passes_ += std::max(static_cast<double>(rows.size()) / static_cast<double>(x_.rows()), 0.02);
    double gap = 0;
    double squares = 0;  // of the residuals of the rows that move
    double moves = 0;
    size_t kept = 0;
    if (!rows.empty()) x_.LoadRow(rows[0], next_row_);
    for (size_t at = 0; at < rows.size() && (at % 1024 != 0 || !x_.watch().Cancelled()); ++at) {
      if (at + kAhead < rows.size()) __builtin_prefetch(&states_[rows[at + kAhead]]);
      x_.PrefetchRows(rows.subspan(at));
      const uint32_t i = rows[at];
      RowState& state = states_[i];
      std::swap(row_, next_row_);
      if (at + 1 < rows.size()) x_.LoadRow(rows[at + 1], next_row_);
      for (const uint32_t j : next_row_.indices) __builtin_prefetch(&columns_[j]);
      const auto [score, pull] = ScoreAndPull();
      const double residual = state.Residual(score);
      if (Settled(state, residual)) continue;
      order_.rows[kept++] = i;
      if (const double own = GapOf(state, residual); own > 0) {
        gap += own;
        squares += residual * residual;
        ++moves;
        SetSlope(state,
                 slopes_.Clamp(state.slope + residual / (state.weight * pull), state.target));
      }
    }
    order_.rows.resize(kept);
    const double shift = x_.intercept() ? columns_.back().inverse_ridge * imbalance_ : 0;
    columns_.back().coefficient += shift;
    reach_ = 3 * std::max(std::sqrt(squares / std::max(moves, 1.0)), std::abs(shift));
    return gap;
  }

  // Reads all rows for the objective and the gap, and brings back those that are no longer settled.
  double Check(Solution& solution) {
    solution.coefficients.resize(x_.width(), 1);
    for (Index j = 0; j < x_.width(); ++j) solution.coefficients(j, 0) = columns_[j].coefficient;
    solution.scores = x_.Multiply(solution.coefficients);
    solution.objective = objective_.penalty.L2Value(solution.coefficients);
    passes_ += 0.2;  // reading in order is that much quicker
    double gap = 0;
    order_.rows.clear();
    for (Index i = 0; i < x_.rows(); ++i) {
      const RowState& state = states_[i];
      const double residual = state.Residual(solution.scores(i, 0));
      const double own = GapOf(state, residual);
      gap += own;
      solution.objective += own + state.weight * state.slope * residual;
      if (!Settled(state, residual)) order_.rows.push_back(i);
    }
    return gap;
  }

  // The weighted sum of the slopes, which a free intercept needs to be zero.
  double imbalance() const { return x_.intercept() ? std::abs(imbalance_) : 0; }
  double passes() const { return passes_; }
  double slope(Index row) const { return states_[row].slope; }

 private:
  static constexpr size_t kAhead = 8;

  struct ColumnState {
    double coefficient = 0;
    double inverse_ridge = 0;
  };

  struct RowState {
    double Residual(double score) const { return target - offset - score; }

    double target = 0;
    double offset = 0;
    double weight = 0;
    double slope = 0;
  };

  double GapOf(const RowState& state, double residual) const {
    return state.weight * residual * (slopes_.At(residual, state.target) - state.slope);
  }

  // Whether the row has the loss's own slope, and lies further from the corner than scores move.
  bool Settled(const RowState& state, double residual) const {
    return std::abs(residual) > reach_ && state.slope == slopes_.At(residual, state.target);
  }

  // The pull is how far the row's score moves for each unit of weight x slope.
  std::pair<double, double> ScoreAndPull() const {
    double score = 0;
    double pull = 0;
    for (size_t e = 0; e < row_.values.size(); ++e) {
      const ColumnState& column = columns_[row_.indices[e]];
      score += row_.values[e] * column.coefficient;
      pull += row_.values[e] * row_.values[e] * column.inverse_ridge;
    }
    return {score, pull};
  }

  void SetSlope(RowState& state, double slope) {
    const double change = state.weight * (slope - std::exchange(state.slope, slope));
    for (size_t e = 0; e < row_.values.size(); ++e) {
      ColumnState& column = columns_[row_.indices[e]];
      column.coefficient += change * row_.values[e] * column.inverse_ridge;
    }
    imbalance_ += change;
  }

  const LocalObjective& objective_;
  const DesignMatrix& x_;
  const Slopes slopes_;
  std::vector<ColumnState> columns_;
  std::vector<RowState> states_;
  RowOrder order_;  // of the rows that are in play
  Entries row_;
  Entries next_row_;
  double imbalance_ = 0;
  double reach_ = HUGE_VAL;
  double passes_ = 0;
};

}  // namespace

std::optional<Solution> DescendDual(const LocalObjective& objective, Slopes slopes,
                                    double residual_size, const Coefficients& start,
                                    const Stopping& stopping, Vector& multipliers) {
  // On texts and many levels, the method of multipliers was as quick from about these on.
  constexpr double kMostPull = 30;
  constexpr double kMostPasses = 200;
  const DesignMatrix& x = objective.x;
  const Index features = x.features();
  if (objective.penalty.has_l1() || !(objective.penalty.l2.head(features).array() > 0).all())
    return std::nullopt;
  Vector inverse_ridge = objective.penalty.l2.cwiseInverse();
  const Vector& weights = objective.responses.weights;
  // How far a slope of 1 moves the row's own score, on average.
  const double pull = x.MultiplyTransposed(weights, /*squared=*/true)
                          .col(0)
                          .head(features)
                          .dot(inverse_ridge.head(features));
  if (!(pull > 0 && pull * weights.squaredNorm() <= kMostPull * residual_size)) return std::nullopt;
  if (x.intercept()) inverse_ridge[features] = 0.1 * pull;

  DualDescent descent(objective, slopes, inverse_ridge, x.intercept() ? start(features, 0) : 0);
  Solution solution{.solver = "dual coordinate descent", .measure = 1};
  const auto may_go_on = [&] { return descent.passes() < kMostPasses && !x.watch().Cancelled(); };
  // An iteration is the epochs up to a check, which gain about a digit.
  double wanted = HUGE_VAL;
  for (; !solution.converged && solution.iterations < stopping.max_iterations && may_go_on();
       ++solution.iterations) {
    double gap = 0;
    double of_rows = 0;
    // An imbalance that the rows in play cannot mend needs the others back.
    do {
      of_rows = descent.RunEpoch();
      gap = of_rows + residual_size * descent.imbalance();
    } while (gap > wanted && of_rows > 1e-3 * gap && may_go_on());
    gap = descent.Check(solution) + residual_size * descent.imbalance();
    solution.measure = stopping.Measure(gap, solution.objective);
    solution.converged = solution.measure <= stopping.tolerance;
    if (stopping.report) stopping.report(solution.iterations, solution.measure);
    wanted = gap * std::max(0.1, 0.7 * stopping.tolerance / solution.measure);
  }
  if (solution.iterations == 0) return std::nullopt;
  for (Index i = 0; i < x.rows(); ++i) multipliers[i] = descent.slope(i);
  return solution;
}

}  // namespace linserve
