#include "core/train/validator.h"

#include <cmath>

#include "core/linalg/parallel.h"
#include "core/solve/leave_one_out.h"
#include "core/train/calibration.h"
#include "core/train/row_errors.h"

namespace linserve {
namespace {

Candidate CandidateOf(double lambda, MeanError training, MeanError validation) {
  return {.lambda = lambda,
          .training_error = training.mean,
          .training_spread = training.spread,
          .validation_error = validation.mean,
          .validation_spread = validation.spread};
}

MeanError MeanOverFolds(const std::vector<MeanError>& errors, const Eigen::ArrayXd& shares) {
  if (errors.size() == 1) return errors.front();
  Eigen::ArrayXd means(shares.size());
  for (Index f = 0; f < means.size(); ++f) means[f] = errors[f].mean;
  const double mean = (shares * means).sum();
  return {mean, std::sqrt((shares * (means - mean).square()).sum() / (means.size() - 1))};
}

std::vector<Calibration> CalibrateOutOfFold(const Job& job, const std::vector<Fold>& folds,
                                            const std::vector<Matrix>& scores) {
  std::vector<uint32_t> rows;
  for (const Fold& fold : folds)
    rows.insert(rows.end(), fold.validation.begin(), fold.validation.end());
  Matrix all(rows.size(), job.outputs());
  Index first = 0;
  for (const Matrix& part : scores) {
    all.middleRows(first, part.rows()) = part;
    first += part.rows();
  }
  return Calibrate(job, rows, all);
}

}  // namespace

absl::StatusOr<FoldValidator> FoldValidator::Create(const Job& job, const FeatureSpec& features,
                                                    const std::vector<Fold>& folds) {
  FoldValidator validator(job, folds);
  std::vector<absl::Status> outcomes(folds.size());
  const auto build = [&](size_t f, size_t copies) {
    auto design = BuildDesign(job, features, folds[f].training, {.copies = copies});
    outcomes[f] = design.status();
    if (design.ok()) validator.designs_[f] = *std::move(design);
  };
  // The last fold is the largest where folds follow time. It reserves the memory of all.
  const size_t last = folds.size() - 1;
  build(last, folds.size());
  RETURN_IF_ERROR(outcomes[last]);
  ParallelFor(last, [&](size_t f) { build(f, 0); });
  for (const absl::Status& outcome : outcomes) RETURN_IF_ERROR(outcome);
  return validator;
}

Trial FoldValidator::Try(double lambda) {
  const size_t count = folds_.size();
  std::vector<Solution> fits(count);
  std::vector<Matrix> held_out(count);
  ParallelFor(count, [&](size_t f) {
    fits[f] = designs_[f]->fitter.Estimate(lambda);
    held_out[f] = designs_[f]->problem.x.WithRows(folds_[f].validation).Multiply(fits[f].weights);
  });
  Trial trial;
  if (job_.watch.Cancelled()) return trial;
  if (job_.spec().loss.calibrate) trial.calibration = CalibrateOutOfFold(job_, folds_, held_out);

  const Link link = LinkOf(job_.spec(), job_.data.classes, trial.calibration);
  const ErrorKind kind = ValidationErrorKind(job_);
  std::vector<MeanError> training(count);
  std::vector<MeanError> validation(count);
  Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(static_cast<Index>(count));
  ParallelFor(count, [&](size_t f) {
    const Fold& fold = folds_[f];
    training[f] = MeanErrorOf(kind, job_, link, fold.training, fits[f].scores, job_.weights);
    validation[f] = MeanErrorOf(kind, job_, link, fold.validation, held_out[f], job_.weights);
    for (const uint32_t row : fold.validation) shares[static_cast<Index>(f)] += job_.weights[row];
  });
  shares /= shares.sum();
  trial.candidate =
      CandidateOf(lambda, MeanOverFolds(training, shares), MeanOverFolds(validation, shares));
  return trial;
}

std::vector<Trial> TryLeavingOneOut(Design& design, const std::vector<double>& lambdas) {
  std::vector<Trial> trials;
  // `lambdas` descend. One decomposition serves a ratio of 1e14 to about eight digits.
  for (auto first = lambdas.begin(); first != lambdas.end();) {
    const auto end =
        std::find_if(first, lambdas.end(), [&](double l) { return l < *first * 1e-14; });
    const Matrix& gram = design.fitter.least_squares().gram();
    if (design.problem.x.watch().Cancelled()) break;
    for (const RidgeErrors& errors : LeaveOneOutErrors(design.problem, gram, {first, end})) {
      trials.push_back({CandidateOf(*first++, errors.training, errors.left_out)});
    }
  }
  return trials;
}

}  // namespace linserve
