#include "core/validate/validator.h"

#include <algorithm>
#include <cmath>

#include "core/design/row_errors.h"
#include "core/linalg/parallel.h"
#include "core/solve/leave_one_out.h"
#include "core/solve/solver_memory.h"
#include "core/validate/calibration.h"
#include "core/validate/repeats.h"

namespace linserve {
namespace {

Candidate CandidateOf(double lambda, MeanError training, MeanError validation) {
  return {.lambda = lambda,
          .training_error = training.mean,
          .training_spread = training.spread,
          .validation_error = validation.mean,
          .validation_spread = validation.spread};
}

MeanError MeanOverFolds(const std::vector<FoldErrors>& folds, MeanError FoldErrors::*side) {
  if (folds.size() == 1) return folds.front().*side;
  Eigen::ArrayXd means(folds.size());
  Eigen::ArrayXd shares(folds.size());
  for (Index f = 0; f < means.size(); ++f) {
    means[f] = (folds[f].*side).mean;
    shares[f] = folds[f].weight;
  }
  shares /= shares.sum();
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

// As LeaveOneOutErrors takes them.
Vector CopiesLeftOut(const TrainingData& data) {
  const std::vector<uint32_t> originals = FindOriginals(data);
  if (originals.empty() && data.wild_rows.empty()) return {};
  const auto original = [&](uint32_t row) { return originals.empty() ? row : originals[row]; };
  std::vector<double> totals(data.weights().size());
  for (const uint32_t row : data.active) totals[original(row)] += data.weights()[row];
  for (const uint32_t row : data.wild_rows) totals[original(row)] = 0;
  Vector copies(data.active.size());
  for (Index i = 0; i < copies.size(); ++i)
    copies[i] = totals[original(data.active[i])] / data.weights()[data.active[i]];
  return copies;
}

// Where a lambda is so small that the fit all but passes through some row, that row's leverage
// rounds to 1. By then its error has reached its limit, which a larger lambda shows.
void TakeLimitOfSmallLambdas(Fitter& fitter, const Vector& copies, Candidate& candidate) {
  constexpr double kLargestTried = 1e-3;
  const Matrix& gram = fitter.least_squares().gram();
  double lambda = candidate.lambda;
  while (std::isinf(candidate.validation_error) && lambda < kLargestTried &&
         !fitter.problem().x.watch().Cancelled()) {
    lambda = std::max(100 * lambda, 1e-12);
    const MeanError error = LeaveOneOutErrors(fitter.problem(), gram, {lambda}, copies)[0].left_out;
    candidate.validation_error = error.mean;
    candidate.validation_spread = error.spread;
  }
}

// The hinge's optimum for a rare class may be a constant. A rough fit then keeps a trace of the
// features that the final one lacks, and calibration would magnify it into a good model.
void SettleFaintHingeScores(Fitter& fitter, double lambda, Index features, Solution& fit) {
  constexpr double kFaint = 0.3;  // beside margins at -1 and 1
  constexpr double kRounding = 1e-3;
  const auto spreads = [&]() -> Eigen::ArrayXd {
    const Matrix centered = fit.scores.rowwise() - fit.scores.colwise().mean();
    // A large lambda shrinks sound scores too.
    return centered.colwise().norm().transpose() *
           (std::max(lambda, 1.0) / std::sqrt(centered.rows()));
  };
  if ((spreads() > kFaint).all()) return;
  fit = static_cast<Solution>(fitter.Solve(lambda));
  const Eigen::ArrayXd exact = spreads();
  for (Index k = 0; k < exact.size(); ++k) {
    if (exact[k] > kRounding) continue;
    fit.coefficients.col(k).setZero();
    fit.coefficients.col(k)
        .tail(fit.coefficients.rows() - features)
        .setConstant(std::round(fit.scores(0, k)));
    fit.scores.col(k).setConstant(std::round(fit.scores(0, k)));
  }
}

class FoldValidator final : public Validator {
 public:
  FoldValidator(const Job& job, const std::vector<Fold>& folds)
      : job_(job), folds_(folds), designs_(folds.size()) {}

  absl::Status Build(const FeatureSpec& features);
  std::vector<Trial> TrySome(std::span<const double> lambdas) override;
  const Design& first_design() const override { return *designs_.front(); }

 private:
  // One fold's fit at one lambda.
  struct Scored {
    Matrix fitted;
    Matrix held_out;
    size_t nonzero_count = 0;
  };

  std::vector<Scored> FitFold(size_t fold, std::span<const double> lambdas);
  Trial Judge(double lambda, const std::vector<Scored>& folds) const;

  const Job& job_;
  const std::vector<Fold>& folds_;
  std::vector<std::unique_ptr<Design>> designs_;
};

absl::Status FoldValidator::Build(const FeatureSpec& features) {
  std::vector<absl::Status> outcomes(folds_.size());
  const auto build = [&](size_t f, size_t copies) {
    auto design = BuildDesign(job_, features, folds_[f].training, {.copies = copies});
    outcomes[f] = design.status();
    if (design.ok()) designs_[f] = *std::move(design);
  };
  // The last fold is the largest where folds follow time. It reserves the memory of all.
  const size_t last = folds_.size() - 1;
  build(last, folds_.size());
  RETURN_IF_ERROR(outcomes[last]);
  ParallelFor(last, [&](size_t f) { build(f, 0); });
  for (const absl::Status& outcome : outcomes) RETURN_IF_ERROR(outcome);
  return absl::OkStatus();
}

std::vector<FoldValidator::Scored> FoldValidator::FitFold(size_t fold,
                                                          std::span<const double> lambdas) {
  Design& design = *designs_[fold];
  const Index outputs = design.problem.outputs();
  std::vector<Fit> fits = design.fitter.Along(lambdas, /*exactly=*/false);
  Coefficients all(design.problem.x.width(), std::ssize(fits) * outputs);
  for (Index l = 0; l < std::ssize(fits); ++l) {
    if (job_.spec().loss.calibrate && job_.family().shape == LossShape::kPiecewiseLinear) {
      SettleFaintHingeScores(design.fitter, lambdas[l], design.problem.x.features(), fits[l]);
    }
    all.middleCols(l * outputs, outputs) = fits[l].coefficients;
  }
  const Matrix held_out = design.problem.x.WithRows(folds_[fold].validation).Multiply(all);
  std::vector<Scored> scored;
  scored.reserve(fits.size());
  for (Index l = 0; l < std::ssize(fits); ++l) {
    scored.push_back({.fitted = std::move(fits[l].scores),
                      .held_out = held_out.middleCols(l * outputs, outputs),
                      .nonzero_count = design.NonzeroCount(fits[l].coefficients)});
  }
  return scored;
}

std::vector<Trial> FoldValidator::TrySome(std::span<const double> lambdas) {
  lambdas = lambdas.first(std::min(lambdas.size(), designs_.back()->fitter.batch()));
  std::vector<std::vector<Scored>> by_lambda(lambdas.size(), std::vector<Scored>(folds_.size()));
  const auto fit = [&](size_t f) {
    std::vector<Scored> scored = FitFold(f, lambdas);
    for (size_t l = 0; l < lambdas.size(); ++l) by_lambda[l][f] = std::move(scored[l]);
  };
  if (SolvedInTurn(designs_.back()->problem)) {
    for (size_t f = 0; f < folds_.size(); ++f) fit(f);
  } else {
    ParallelFor(folds_.size(), fit);
  }
  std::vector<Trial> trials(lambdas.size());
  ParallelFor(lambdas.size(), [&](size_t l) { trials[l] = Judge(lambdas[l], by_lambda[l]); });
  return trials;
}

Trial FoldValidator::Judge(double lambda, const std::vector<Scored>& folds) const {
  const size_t count = folds.size();
  Trial trial;
  if (job_.watch.Cancelled()) return trial;
  if (job_.spec().loss.calibrate) {
    std::vector<Matrix> held_out;
    held_out.reserve(count);
    for (const Scored& fold : folds) held_out.push_back(fold.held_out);
    trial.calibration = CalibrateOutOfFold(job_, folds_, held_out);
  }

  const Readout readout(job_.spec(), job_.data.classes, trial.calibration);
  std::vector<FoldErrors> errors(count);
  ParallelFor(count, [&](size_t f) {
    const Fold& fold = folds_[f];
    errors[f] = {
        .training = MeanErrorOf(readout, job_.responses, fold.training, folds[f].fitted),
        .validation = MeanErrorOf(readout, job_.responses, fold.validation, folds[f].held_out),
        .weight = job_.responses.weights(std::span(fold.validation)).sum(),
        .nonzero_count = folds[f].nonzero_count};
  });
  trial.candidate = CandidateOverFolds(lambda, errors);
  if (job_.classifies() || folds.back().held_out.size() > Index{4 * kEnoughHeldOut}) return trial;
  for (size_t f = count; f-- > 0 && trial.held_out.rows.size() < kEnoughHeldOut;) {
    trial.held_out.Append(folds_[f].validation, folds[f].held_out);
  }
  return trial;
}

}  // namespace

void ScoredSample::Append(std::span<const uint32_t> more_rows, const Matrix& more_scores) {
  rows.insert(rows.end(), more_rows.begin(), more_rows.end());
  scores.conservativeResize(std::ssize(rows), more_scores.cols());
  scores.bottomRows(more_scores.rows()) = more_scores;
}

absl::StatusOr<std::unique_ptr<Validator>> ValidatorOfRows(const Job& job,
                                                           const FeatureSpec& features,
                                                           const std::vector<Fold>& folds) {
  auto validator = std::make_unique<FoldValidator>(job, folds);
  RETURN_IF_ERROR(validator->Build(features));
  return validator;
}

Candidate CandidateOverFolds(double lambda, const std::vector<FoldErrors>& folds) {
  Candidate candidate = CandidateOf(lambda, MeanOverFolds(folds, &FoldErrors::training),
                                    MeanOverFolds(folds, &FoldErrors::validation));
  for (const FoldErrors& fold : folds) candidate.nonzero_count += fold.nonzero_count;
  candidate.nonzero_count = (candidate.nonzero_count + folds.size() / 2) / folds.size();
  return candidate;
}

std::vector<Trial> TryLeavingOneOut(const Job& job, Design& design,
                                    const std::vector<double>& lambdas) {
  const Vector copies = CopiesLeftOut(job.data);
  const bool given = !job.spec().penalty.lambdas.empty();
  std::vector<Trial> trials;
  // `lambdas` descend. One decomposition serves a ratio of 1e14 to about eight digits.
  for (auto first = lambdas.begin(); first != lambdas.end();) {
    const auto end =
        std::find_if(first, lambdas.end(), [&](double l) { return l < *first * 1e-14; });
    Fitter& fitter = design.fitter.Narrowest();
    const Matrix& gram = fitter.least_squares().gram();
    if (design.problem.x.watch().Cancelled()) break;
    for (const RidgeErrors& errors :
         LeaveOneOutErrors(fitter.problem(), gram, {first, end}, copies)) {
      trials.push_back({CandidateOf(*first++, errors.training, errors.left_out)});
      if (given) TakeLimitOfSmallLambdas(fitter, copies, trials.back().candidate);
      trials.back().candidate.nonzero_count =
          design.problem.x.features() * design.problem.outputs();
    }
  }
  return trials;
}

ScoredSample ScoresLeavingOneOut(const Job& job, Design& design, double lambda, const Fit& fit) {
  const Vector copies = CopiesLeftOut(job.data);
  Fitter& fitter = design.fitter.Narrowest();
  const Matrix scores =
      LeftOutScores(fitter.problem(), fitter.least_squares().gram(), lambda, fit.scores, copies);
  ScoredSample sample;
  std::vector<Index> positions;
  for (Index i = 0; i < scores.rows(); ++i) {
    if (copies.size() > 0 && copies[i] == 0) continue;
    sample.rows.push_back(job.data.active[i]);
    positions.push_back(i);
  }
  sample.scores = scores(positions, Eigen::all);
  return sample;
}

}  // namespace linserve
