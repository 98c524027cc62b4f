#include "core/diagnose/fit_statistics.h"

#include <cmath>
#include <numbers>
#include <optional>

#include "core/model/distributions.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

// Between Poisson's and the gamma's, the density has no closed form. The gamma's is left out where
// each row has a dispersion of its own.
std::optional<double> LogLikelihood(const Job& job, const SampleSize& size, const FitTotals& totals,
                                    Index which, double deviance, double dispersion) {
  const Family& family = job.family();
  const double n = size.observations;
  if (family.quadratic()) {
    return (totals.sums(which, FitTotals::kLogWeight) -
            n * (std::log(2 * std::numbers::pi * deviance / n) + 1)) /
           2;
  }
  if (family.cross_entropy()) return -deviance / 2;
  const double saturated = size.weight * totals.Mean(FitTotals::kSaturated, which);
  if (family.dispersion == Dispersion::kOne) return saturated - deviance / 2;
  if (family.variance_power != 2 || n != size.weight) return std::nullopt;
  const double shape = 1 / dispersion;
  return saturated - shape * deviance / 2 + n * (shape * (std::log(shape) - 1) - LogGamma(shape));
}

}  // namespace

SampleSize SampleSizeOf(const Job& job, const Design& design, const FitTotals& totals,
                        double rank) {
  // Without class weights the totals' own sum of weights is 1, but for rounding.
  const Spec& spec = job.spec();
  const double weight =
      design.total_weight * (spec.has_class_weights() ? totals.sums(0, FitTotals::kWeight) : 1);
  if (WeightsAreCounts(spec)) return {.weight = weight, .observations = weight, .rank = rank};
  // Sampling weights have no unit. Only an estimated dispersion would take theirs out again.
  const bool rescaled = MeaningOfWeights(spec) == WeightMeaning::kSampling &&
                        job.family().dispersion == Dispersion::kOne;
  const auto rows = static_cast<double>(design.rows);
  return {.weight = rescaled ? rows : weight, .observations = rows, .rank = rank};
}

double PearsonDispersion(const Family& family, const SampleSize& size, const FitTotals& totals,
                         Index which) {
  const double pearson =
      size.weight * totals.Mean(FitTotals::kPearson, which) / size.residual_freedom();
  if (family.likelihood) return pearson;
  // Huber, Robust Statistics, section 7.6, with m the share of rows inside the rounded part.
  const double m = totals.Mean(FitTotals::kCurvature, which);
  return pearson * std::pow((1 + size.rank / size.observations * (1 - m) / m) / m, 2);
}

FitStatistics StatisticsOf(const Job& job, const SampleSize& size, const FitTotals& totals,
                           Index which, double mean_deviance, double dispersion) {
  const auto finite = [](std::optional<double> x) {
    return x && std::isfinite(*x) ? x : std::nullopt;
  };
  const auto in_user_units = [&](double square) {
    return square / job.target_scale / job.target_scale;
  };
  FitStatistics statistics{.observations = size.observations,
                           .dispersion = finite(in_user_units(dispersion))};
  if (!job.family().likelihood) return statistics;
  const double deviance = in_user_units(mean_deviance) * size.weight;
  statistics.deviance = finite(deviance);
  statistics.log_likelihood = finite(LogLikelihood(job, size, totals, which, deviance, dispersion));
  if (statistics.log_likelihood)
    statistics.aic =
        2 * (size.rank + (job.estimated_parameter ? 1 : 0) - *statistics.log_likelihood);
  if (job.family().quadratic()) {
    const double spread = totals.Mean(FitTotals::kConstantError, which) / (size.observations - 1);
    statistics.adjusted_r2 = finite(1 - mean_deviance / size.residual_freedom() / spread);
  }
  return statistics;
}

}  // namespace linserve
