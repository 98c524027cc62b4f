#include "core/diagnose/training_metrics.h"

#include <cmath>
#include <string>
#include <vector>

namespace linserve {
namespace {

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

void AddLevelTotals(const DesignMatrix& x, const Matrix& levels, Model& model) {
  for (const auto& block : x.categorical()) {
    const auto own = levels.middleRows(block.first, block.width);
    model.level_totals.push_back({.column = model.features.TermOf(block.first),
                                  .first_feature = static_cast<size_t>(block.first),
                                  .exposures = Elements(own.col(0)),
                                  .claims = Elements(own.col(1))});
  }
}

}  // namespace

double AddTrainingMetrics(const Job& job, const DesignMatrix& x, const Vector& constants,
                          const FitTotals& totals, Model& model) {
  if (totals.levels.size() > 0) AddLevelTotals(x, totals.levels, model);
  return job.classifies() ? AddClassifierMetrics(job, totals, model)
                          : AddRegressionMetrics(job, constants, totals, model);
}

}  // namespace linserve
