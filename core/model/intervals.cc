#include "core/model/intervals.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/base/status.h"
#include "core/model/distributions.h"
#include "core/model/scores.h"

namespace linserve {
namespace {

// value +- t * s * sqrt(1 + |F'u|^2), with u the centred features and a 1. For a log target that
// holds on the log scale.
void AppendExactIntervals(const Model& model, const Uncertainty& uncertainty,
                          const ScoredRows& rows, double level, std::vector<double>& lower,
                          std::vector<double>& upper) {
  const std::span<const double> factor = uncertainty.interval_factor;
  const size_t rank = IntervalNumbers(model);
  const std::vector<double> projected =
      LinearScores(rows.blocks, rows.count, model.centers, factor.first(factor.size() - rank),
                   factor.last(rank));
  const double critical = CriticalValue(level, uncertainty.degrees_of_freedom);
  for (size_t row = 0; row < rows.count; ++row) {
    const double* u = &projected[row * rank];
    const double stretch = critical * std::sqrt(std::inner_product(u, u + rank, u, 1.0));
    for (size_t k = 0; k < model.output_count(); ++k) {
      const double value = rows.values()[row * model.output_count() + k];
      const double margin = stretch * model.summary.residual_std_devs[k];
      const bool logged = !model.smearing.empty();
      lower.push_back(logged ? value / model.smearing[k] * std::exp(-margin) : value - margin);
      upper.push_back(logged ? value / model.smearing[k] * std::exp(margin) : value + margin);
    }
  }
}

// The residual with the share `below` of all below it, at each of the table's predictions. The i-th
// of m sorted residuals has i / (m + 1) of new ones below it. Beyond the outermost, its distance
// from the median grows as Student's t would.
std::vector<double> ResidualsAtShare(const ResidualQuantiles& table, double below) {
  const size_t count = table.quantiles.size() / table.predictions.size();
  const auto size = static_cast<double>(count);
  const double wanted = below * (size + 1) - 1;
  const double position = std::clamp(wanted, 0.0, size - 1);
  const size_t left = std::min(static_cast<size_t>(position), count - 2);
  const double stretch = position == wanted ? 1
                                            : CriticalValue(std::abs(2 * below - 1), size) /
                                                  CriticalValue((size - 1) / (size + 1), size);
  std::vector<double> residuals;
  for (size_t first = 0; first < table.quantiles.size(); first += count) {
    const double* sorted = &table.quantiles[first];
    const double residual =
        std::lerp(sorted[left], sorted[left + 1], position - static_cast<double>(left));
    residuals.push_back(std::lerp(sorted[count / 2], residual, stretch));
  }
  return residuals;
}

void AppendConformalEnds(const Model& model, const ScoredRows& rows, double below,
                         std::vector<double>& ends) {
  const size_t outputs = model.output_count();
  const size_t first = ends.size();
  ends.resize(first + rows.count * outputs);
  for (size_t k = 0; k < outputs; ++k) {
    const ConformalEnd plain(model, model.residual_quantiles[k], below);
    std::optional<ConformalEnd> weighted;
    if (!rows.precisions.empty()) weighted.emplace(model, model.weighted_quantiles[k], below);
    for (size_t i = 0; i < rows.count; ++i) {
      const size_t row = rows.first + i;
      const double weight = weighted ? rows.precisions[row] : 0;
      const ConformalEnd& end = weighted && weight > 0 && std::isfinite(weight) ? *weighted : plain;
      ends[first + i * outputs + k] =
          end.At(rows.values()[i * outputs + k], *rows.inputs, row, weight);
    }
  }
}

}  // namespace

ConformalEnd::ConformalEnd(const Model& model, const ResidualQuantiles& table, double below)
    : table_(table),
      residuals_(ResidualsAtShare(table, below)),
      relative_(model.is_multiplicative()),
      proportion_(model.is_proportion()) {
  // Where nearly all targets are 0, so is their upper quantile, even for a row with a high
  // prediction. Markov's inequality then gives an end that holds for each row.
  if (relative_ && below > 0.5) std::ranges::replace(residuals_, -1.0, below / (1 - below));
}

double ConformalEnd::At(double prediction, const Table& inputs, size_t row, double weight) const {
  const double residual = Rescaled(Interpolate(table_.predictions, residuals_, prediction),
                                   table_.ScaleAt(inputs, row, weight), relative_);
  if (relative_) return prediction * std::max(1 + residual, 0.0);
  return proportion_ ? std::clamp(prediction + residual, 0.0, 1.0) : prediction + residual;
}

absl::Status CheckIntervals(const Model& model, double level) {
  if (!(level > 0 && level < 1)) {
    return InvalidArgument("the interval level must lie between 0 and 1, not {}", level);
  }
  if (model.is_classifier()) {
    return InvalidArgument("prediction intervals need a regression, but this is a classifier");
  }
  if (IntervalNumbers(model) > 0 || !model.residual_quantiles.empty()) return absl::OkStatus();
  return InvalidArgument(
      "this model has no prediction intervals: it was imported, edited, combined, trained with "
      "controls, on Spark or by an earlier release, or had too few rows to hold any out; train it "
      "on a server to get them");
}

size_t IntervalNumbers(const Model& model) {
  return model.uncertainty ? model.uncertainty->interval_factor.size() / (model.feature_count() + 1)
                           : 0;
}

void AppendIntervals(const Model& model, const ScoredRows& rows, double level,
                     std::vector<double>& lower, std::vector<double>& upper) {
  if (model.uncertainty && IntervalNumbers(model) > 0) {
    return AppendExactIntervals(model, *model.uncertainty, rows, level, lower, upper);
  }
  AppendConformalEnds(model, rows, (1 - level) / 2, lower);
  AppendConformalEnds(model, rows, (1 + level) / 2, upper);
}

}  // namespace linserve
