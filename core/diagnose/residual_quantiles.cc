#include "core/diagnose/residual_quantiles.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/features/feature_map.h"

namespace linserve {
namespace {

// The mean size of 50 residuals is known to about a tenth.
constexpr size_t kRowsForSpread = 50;
constexpr size_t kMostPredictions = 16;
// The share that an interval from 1,000 residuals covers is known to about one point.
constexpr size_t kRowsForQuantiles = 1000;
constexpr size_t kMostQuantiles = 199;  // half a percent apart
constexpr size_t kFewestRows = 3;

struct Residual {
  double prediction = 0;
  double value = 0;
  double weight = 0;
};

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
std::optional<ResidualQuantiles> Tabulate(std::vector<Residual> rows, bool relative) {
  std::erase_if(rows,
                [](const Residual& row) { return !std::isfinite(row.prediction + row.value); });
  if (rows.size() < kFewestRows) return std::nullopt;
  std::ranges::stable_sort(rows, {}, &Residual::prediction);
  const size_t groups = std::clamp<size_t>(rows.size() / kRowsForSpread, 1, kMostPredictions);
  const auto middle = [&](size_t group) { return (2 * group + 1) * rows.size() / (2 * groups); };
  ResidualQuantiles table;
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
      // A target of zero stays one, so that an interval can reach exactly down to it.
      const double own = table.Interpolate(spreads, row.prediction);
      if (own > 0 && !(relative && row.value == -1)) row.value = row.value / own * spreads[group];
    }
    AppendQuantiles(std::move(near), std::min(window, kMostQuantiles), table.quantiles);
  }
  return AllFinite(table.quantiles) ? std::optional(table) : std::nullopt;
}

}  // namespace

std::vector<ResidualQuantiles> TabulateResiduals(const Job& job, std::span<const uint32_t> rows,
                                                 const Matrix& scores,
                                                 const std::vector<double>& smearing) {
  const Responses responses = job.data.responses.Rows(rows);
  const bool relative = job.family().multiplicative();
  // A precision says how exact a row is, and not how often it occurs.
  const bool counted = job.spec().inference.weights_are != WeightMeaning::kPrecision;
  Matrix shifted = scores / job.target_scale;
  responses.AddOffsets(0, shifted);
  std::vector<ResidualQuantiles> tables;
  for (Index k = 0; k < scores.cols(); ++k) {
    std::vector<Residual> residuals(rows.size());
    for (Index i = 0; i < scores.rows(); ++i) {
      const double prediction =
          job.family().ValueOf(shifted(i, k)) * (smearing.empty() ? 1 : smearing[k]);
      const double actual = responses.targets(i, k);
      residuals[i] = {.prediction = prediction,
                      .value = relative ? actual / prediction - 1 : actual - prediction,
                      .weight = counted ? responses.weights[i] : 1};
    }
    std::optional<ResidualQuantiles> table = Tabulate(std::move(residuals), relative);
    if (!table) return {};
    tables.push_back(*std::move(table));
  }
  return tables;
}

}  // namespace linserve
