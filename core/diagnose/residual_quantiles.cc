#include "core/diagnose/residual_quantiles.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/finite.h"
#include "core/diagnose/spread.h"
#include "core/linalg/weighted_quantile.h"
#include "core/model/intervals.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

// The mean size of 50 residuals is known to about a tenth.
constexpr size_t kRowsForSpread = 50;
constexpr size_t kMostPredictions = 16;
// The share that an interval from 1,000 residuals covers is known to about one point.
constexpr size_t kRowsForQuantiles = 1000;
constexpr size_t kMostQuantiles = 199;  // half a percent apart
constexpr size_t kFewestRows = 3;

// `count` values at even steps of probability. With as many equal weights, they are the values.
void AppendQuantiles(std::vector<Residual> rows, size_t count, std::vector<double>& quantiles) {
  std::ranges::sort(rows, {}, &Residual::value);
  double total = 0;
  for (const Residual& row : rows) total += row.weight;
  // Of n rows, the i-th has i / (n + 1) of new ones below it.
  const double half_row = total / static_cast<double>(rows.size()) / 2;
  size_t at = 0;
  double through = rows[0].weight;
  for (size_t step = 1; step <= count; ++step) {
    const double wanted = (total + 2 * half_row) * step / (count + 1) - half_row;
    while (through < wanted && at + 1 < rows.size()) through += rows[++at].weight;
    quantiles.push_back(rows[at].value);
  }
}

// Cuts the rows into groups by their prediction, and measures each group's spread. A group's
// quantiles come from the rows nearest to it, each scaled from its own spread to the group's.
void Tabulate(std::vector<Residual> rows, bool relative, ResidualQuantiles& table) {
  std::ranges::stable_sort(rows, {}, &Residual::prediction);
  const size_t groups = std::clamp<size_t>(rows.size() / kRowsForSpread, 1, kMostPredictions);
  const auto middle = [&](size_t group) { return (2 * group + 1) * rows.size() / (2 * groups); };
  std::vector<double> spreads;
  for (size_t group = 0; group < groups; ++group) {
    long double size = 0;
    long double weight = 0;
    for (size_t i = group * rows.size() / groups; i < (group + 1) * rows.size() / groups; ++i) {
      size += rows[i].weight * static_cast<long double>(std::abs(rows[i].value));
      weight += rows[i].weight;
    }
    table.predictions.push_back(rows[middle(group)].prediction);
    spreads.push_back(static_cast<double>(size / weight));
  }
  const size_t window =
      std::clamp(rows.size() / groups, std::min(kRowsForQuantiles, rows.size()), rows.size());
  for (size_t group = 0; group < groups; ++group) {
    const size_t first =
        std::min(middle(group) - std::min(middle(group), window / 2), rows.size() - window);
    std::vector<Residual> near(rows.begin() + first, rows.begin() + first + window);
    for (Residual& row : near) {
      const double own = Interpolate(table.predictions, spreads, row.prediction);
      if (own > 0) row.value = Rescaled(row.value, spreads[group] / own, relative);
    }
    AppendQuantiles(std::move(near), std::min(window, kMostQuantiles), table.quantiles);
  }
}

// Those of one target that are finite, each with the number of rows that it stands for.
std::vector<Residual> ResidualsOf(const Job& job, const ScoredSample& sample, const Model& model,
                                  Index k) {
  const Responses& responses = job.data.responses;
  // A precision says how exact a row is, and not how often it occurs.
  const bool counted = MeaningOfWeights(job.spec()) != WeightMeaning::kPrecision;
  std::vector<Residual> residuals;
  for (Index i = 0; i < std::ssize(sample.rows); ++i) {
    const uint32_t row = sample.rows[i];
    const double score = sample.scores(i, k) / job.target_scale +
                         (responses.has_offsets() ? responses.offsets[row] : 0);
    const double prediction =
        job.family().ValueOf(score) * (model.smearing.empty() ? 1 : model.smearing[k]);
    const double actual = responses.targets(row, k);
    const double value =
        job.family().multiplicative() ? actual / prediction - 1 : actual - prediction;
    if (!std::isfinite(prediction + value)) continue;
    residuals.push_back({.row = row,
                         .prediction = prediction,
                         .value = value,
                         .weight = counted ? responses.weights[row] : 1});
  }
  return residuals;
}

// Fills in a table that has only its precision. Returns whether the spread is uneven.
bool FitTable(const Job& job, const std::vector<Residual>& residuals, ResidualQuantiles& table) {
  const bool relative = job.family().multiplicative();
  const auto scaled = [&] {
    std::vector<Residual> rows = residuals;
    for (Residual& row : rows) {
      row.value = Rescaled(row.value,
                           1 / table.ScaleAt(job.data.inputs, row.row, job.data.weights()[row.row]),
                           relative);
    }
    return rows;
  };
  Spread spread = FitSpread(job.data, scaled());
  table.spread = std::move(spread.terms);
  Tabulate(scaled(), relative, table);
  return spread.uneven;
}

// What the table's 90% intervals must be stretched by to cover as many of the later rows.
double StretchToCover(const Job& job, const Model& model, const ResidualQuantiles& table,
                      const std::vector<Residual>& later) {
  constexpr double kLevel = 0.9;
  const ConformalEnd lower(model, table, (1 - kLevel) / 2);
  const ConformalEnd upper(model, table, (1 + kLevel) / 2);
  Vector stretches(later.size());
  Vector weights(later.size());
  for (Index i = 0; i < stretches.size(); ++i) {
    const Residual& row = later[i];
    const double miss = job.family().multiplicative() ? row.value * row.prediction : row.value;
    const double reach =
        (miss > 0 ? upper : lower)
            .At(row.prediction, job.data.inputs, row.row, job.data.weights()[row.row]) -
        row.prediction;
    // No stretch helps where an interval lies wholly on the other side of its prediction.
    stretches[i] = miss * reach > 0 ? miss / reach : 0;
    weights[i] = row.weight;
  }
  return later.empty() ? 1 : WeightedQuantile(stretches, weights, kLevel);
}

}  // namespace

bool TabulateResiduals(const Job& job, const ScoredSample& held_out, const LaterRows& later,
                       Model& model) {
  // A smaller stretch changes what 90% intervals cover by under two points.
  constexpr double kLeastStretch = 1.05;
  const bool precisions = MeaningOfWeights(job.spec()) == WeightMeaning::kPrecision;
  std::vector<ResidualQuantiles> plain;
  std::vector<ResidualQuantiles> weighted;
  bool uneven = false;
  for (Index k = 0; k < held_out.scores.cols(); ++k) {
    const std::vector<Residual> residuals = ResidualsOf(job, held_out, model, k);
    if (residuals.size() < kFewestRows || job.watch.Cancelled()) return false;
    const auto fit = [&](ResidualQuantiles& table) {
      uneven |= FitTable(job, residuals, table);
      if (!AllFinite(table.quantiles)) return false;
      LaterSpread found = later.reach;
      found.scale = StretchToCover(job, model, table, ResidualsOf(job, later.sample, model, k));
      if (found.scale > kLeastStretch && std::isfinite(found.scale)) table.later = found;
      uneven |= table.later.has_value();
      return true;
    };
    if (!fit(plain.emplace_back())) return false;
    if (!precisions) continue;
    weighted.emplace_back().precision =
        job.data.responses.weights.sum() / static_cast<double>(job.data.active.size());
    if (!fit(weighted.back())) return false;
  }
  model.residual_quantiles = std::move(plain);
  model.weighted_quantiles = std::move(weighted);
  return uneven;
}

}  // namespace linserve
