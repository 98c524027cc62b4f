#include "core/diagnose/training_metrics.h"

#include <algorithm>
#include <cmath>

#include <string>
#include <vector>
#include "core/features/feature_state.h"

namespace linserve {
namespace {

// Of the losses with the log link, only Poisson's makes the predictions add up to the targets.
void AddTotalRatio(const Job& job, const FitTotals& totals, Model& model) {
  constexpr double kNotableGap = 0.05;
  const Family& family = job.family();
  if (!family.log_link || family.linked_squares() ||
      (family.counts() && std::isinf(family.theta())))
    return;
  const double ratio =
      totals.sums.col(FitTotals::kExpected).sum() / totals.sums.col(FitTotals::kActual).sum();
  if (!std::isfinite(ratio)) return;
  model.summary.training_metrics["total_ratio"] = ratio;
  if (std::abs(ratio - 1) <= kNotableGap) return;
  model.warnings.push_back(
      {WarningReason::kTotalsDiffer,
       fmt::format(
           "the training rows' predictions add up to {:.3g} times their targets, since the {} "
           "loss does not keep the total",
           ratio, family.name),
       job.spec().targets,
       {{"where the total matters, use the poisson loss", "loss.kind", "LOSS_POISSON"}}});
}

double AddRegressionMetrics(const Job& job, const Vector& constants, const FitTotals& totals,
                            Model& model) {
  const Family& family = job.family();
  const ErrorKind kind = job.readout.validation_error();
  const Eigen::ArrayXd errors =
      totals.sums.col(FitTotals::kError) / totals.sums(0, FitTotals::kWeight);
  const Eigen::ArrayXd constant =
      totals.sums.col(FitTotals::kConstantError) / totals.sums(0, FitTotals::kWeight);
  const auto in_user_units = [&](const Eigen::ArrayXd& each) {
    return (kind == ErrorKind::kTrainingLoss ? each.sum() : each.mean()) / job.target_scale /
           job.target_scale;
  };
  for (Index k = 0; k < errors.size(); ++k) {
    model.baseline.push_back(family.ValueOf(constants[k] / job.target_scale));
    if (!family.log_target()) continue;
    model.smearing.push_back(family.estimates_mean() ? totals.Mean(FitTotals::kExpResidual, k) : 1);
  }
  auto& metrics = model.summary.training_metrics;
  metrics[NameOf(kind)] = in_user_units(errors);
  const bool plain = kind == ErrorKind::kSquared && !job.spec().has_offsets();
  if ((constant > 0).all())
    metrics[plain ? "r2" : "deviance_explained"] = 1 - (errors / constant).mean();
  AddTotalRatio(job, totals, model);
  return in_user_units(constant);
}

double AddClassifierMetrics(const Job& job, const FitTotals& totals, Model& model) {
  const TrainingData& data = job.data;
  Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(static_cast<Index>(data.classes.size()));
  for (const uint32_t row : data.active)
    shares[static_cast<Index>(data.ClassOf(row))] += data.weights()[row];
  shares /= shares.sum();
  model.baseline.assign(shares.begin(), shares.end());
  model.summary.training_metrics["accuracy"] = 1 - totals.Mean(FitTotals::kMistakes);
  if (job.readout.validation_error() != ErrorKind::kLogLoss) return 1 - shares.maxCoeff();
  model.summary.training_metrics["log_loss"] = totals.Mean(FitTotals::kError);
  return -(shares * shares.log()).sum();
}

void AddLevelTotals(const Matrix& levels, Model& model) {
  for (const Term& term : model.features.terms()) {
    if (!term.is_table()) continue;
    const std::string name = term.grid.Name(model.features.state().columns);
    if (model.spec.absorbs(name)) continue;
    const auto own =
        levels.middleRows(static_cast<Index>(term.first), static_cast<Index>(term.width));
    model.level_totals.push_back({.column = name,
                                  .first_feature = term.first,
                                  .exposures = Elements(own.col(0)),
                                  .claims = Elements(own.col(1))});
  }
}

}  // namespace

double AddTrainingMetrics(const Job& job, const Vector& constants, const FitTotals& totals,
                          Model& model) {
  if (totals.levels.size() > 0) AddLevelTotals(totals.levels, model);
  return job.classifies() ? AddClassifierMetrics(job, totals, model)
                          : AddRegressionMetrics(job, constants, totals, model);
}

std::vector<double> LargestRates(const TrainingData& data) {
  const Responses& responses = data.responses;
  std::vector<double> rates(responses.targets.cols());
  for (Index k = 0; k < responses.targets.cols(); ++k) {
    for (const uint32_t row : data.active) {
      const double target = responses.targets(row, k);
      if (target == 0) continue;
      rates[k] = std::max(
          rates[k], responses.has_offsets() ? target * std::exp(-responses.offsets[row]) : target);
    }
    rates[k] = std::exp2(std::min(std::ceil(std::log2(rates[k])), 1000.0));
  }
  return rates;
}

}  // namespace linserve
