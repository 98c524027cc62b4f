#include "core/diagnose/training_metrics.h"

#include <cmath>

#include "core/design/row_errors.h"

namespace linserve {
namespace {

double AddRegressionMetrics(const Job& job, const Problem& problem, const Eigen::ArrayXd& errors,
                            Model& model) {
  const auto user_squares = [&](double value) {
    return value / job.target_scale / job.target_scale;
  };
  Eigen::ArrayXd variances(errors.size());
  for (Index k = 0; k < errors.size(); ++k) {
    // Measured from the first row, so that a constant target has no variance at all.
    const auto shifted = problem.targets.col(k).array() - problem.targets(0, k);
    const double mean = problem.weights.dot(shifted.matrix());
    variances[k] = problem.weights.dot((shifted - mean).square().matrix());
    model.baseline.push_back((mean + problem.targets(0, k)) / job.target_scale);
  }
  model.summary.training_metrics["mse"] = user_squares(errors.mean());
  if ((variances > 0).all()) model.summary.training_metrics["r2"] = 1 - (errors / variances).mean();
  return user_squares(variances.mean());
}

double AddClassifierMetrics(const Job& job, const TrainingErrors& errors, Model& model) {
  const TrainingData& data = job.data;
  Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(static_cast<Index>(data.classes.size()));
  for (const uint32_t row : data.active) {
    shares[static_cast<Index>(data.targets[row])] += data.weights[row];
  }
  shares /= shares.sum();
  model.baseline.assign(shares.begin(), shares.end());

  model.summary.training_metrics["accuracy"] = 1 - errors.zero_one;
  if (ValidationErrorKind(job) != ErrorKind::kLogLoss) return 1 - shares.maxCoeff();
  model.summary.training_metrics["log_loss"] = errors.log_loss;
  return -(shares * shares.log()).sum();
}

}  // namespace

TrainingErrors ErrorsOfScores(const Job& job, const Design& design, const Fit& fit,
                              const Model& model) {
  const Problem& problem = design.problem;
  if (!job.classifies()) {
    return {(fit.scores - problem.targets).cwiseAbs2().transpose().lazyProduct(problem.weights)};
  }
  const Link link = LinkOf(model.spec, model.classes, model.calibration);
  const auto mean = [&](ErrorKind kind) {
    return MeanErrorOf(kind, job, link, job.data.active, fit.scores, job.data.weights).mean;
  };
  const bool probabilities = ValidationErrorKind(job) == ErrorKind::kLogLoss;
  return {{}, mean(ErrorKind::kZeroOne), probabilities ? mean(ErrorKind::kLogLoss) : 0};
}

double AddTrainingMetrics(const Job& job, const Design& design, const TrainingErrors& errors,
                          Model& model) {
  return job.classifies() ? AddClassifierMetrics(job, errors, model)
                          : AddRegressionMetrics(job, design.problem, errors.squares, model);
}

}  // namespace linserve
