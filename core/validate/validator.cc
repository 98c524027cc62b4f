#include "core/validate/validator.h"

#include <algorithm>
#include <cmath>

#include "core/design/row_errors.h"
#include "core/linalg/parallel.h"
#include "core/solve/leave_one_out.h"
#include "core/solve/solver_memory.h"
#include "core/validate/calibration.h"
#include "core/validate/fold_grams.h"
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
                                            const std::vector<FoldScores>& scores) {
  ScoredSample all;
  for (size_t f = 0; f < folds.size(); ++f) all.Append(folds[f].validation, scores[f].held_out);
  return Calibrate(job, all.rows, all.scores);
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
  std::vector<FoldScores> FitFold(size_t fold, std::span<const double> lambdas);

  const Job& job_;
  const std::vector<Fold>& folds_;
  std::vector<std::unique_ptr<Design>> designs_;
};

absl::Status FoldValidator::Build(const FeatureSpec& features) {
  const auto build = [&](size_t f, size_t copies) -> absl::Status {
    ASSIGN_OR_RETURN(designs_[f],
                     BuildDesign(job_, features, folds_[f].training, {.copies = copies}));
    return absl::OkStatus();
  };
  // The last fold is the largest where folds follow time. It reserves the memory of all.
  const size_t last = folds_.size() - 1;
  RETURN_IF_ERROR(build(last, folds_.size()));
  RETURN_IF_ERROR(ForEachFold(last, false, [&](size_t f) { return build(f, 0); }));
  ShareGramMatrices(job_, folds_, designs_);
  return absl::OkStatus();
}

std::vector<FoldScores> FoldValidator::FitFold(size_t fold, std::span<const double> lambdas) {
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
  std::vector<FoldScores> scored;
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
  std::vector<std::vector<FoldScores>> by_lambda(lambdas.size(),
                                                 std::vector<FoldScores>(folds_.size()));
  const auto fit = [&](size_t f) {
    std::vector<FoldScores> scored = FitFold(f, lambdas);
    for (size_t l = 0; l < lambdas.size(); ++l) by_lambda[l][f] = std::move(scored[l]);
    return absl::OkStatus();
  };
  ForEachFold(folds_.size(), SolvedInTurn(designs_.back()->problem), fit).IgnoreError();
  std::vector<Trial> trials(lambdas.size());
  ParallelFor(lambdas.size(),
              [&](size_t l) { trials[l] = JudgeFolds(job_, folds_, by_lambda[l], lambdas[l]); });
  return trials;
}

}  // namespace

absl::Status ForEachFold(size_t folds, bool in_turn, absl::FunctionRef<absl::Status(size_t)> fit) {
  std::vector<absl::Status> outcomes(folds);
  if (!in_turn) ParallelFor(folds, [&](size_t f) { outcomes[f] = fit(f); });
  for (size_t f = 0; f < folds; ++f) RETURN_IF_ERROR(in_turn ? fit(f) : outcomes[f]);
  return absl::OkStatus();
}

Trial JudgeFolds(const Job& job, const std::vector<Fold>& folds,
                 const std::vector<FoldScores>& scores, double lambda) {
  Trial trial;
  if (job.watch.Cancelled()) return trial;
  if (job.spec().loss.calibrate) trial.calibration = CalibrateOutOfFold(job, folds, scores);
  const Readout readout(job.spec(), job.data.classes, trial.calibration);
  std::vector<FoldErrors> errors(folds.size());
  ParallelFor(folds.size(), [&](size_t f) {
    const Fold& fold = folds[f];
    const FoldScores& own = scores[f];
    errors[f] = {.training = MeanErrorOf(readout, job.responses,
                                         own.fitted_rows.empty() ? fold.training : own.fitted_rows,
                                         own.fitted),
                 .validation = MeanErrorOf(readout, job.responses, fold.validation, own.held_out),
                 .weight = job.responses.weights(std::span(fold.validation)).sum(),
                 .nonzero_count = own.nonzero_count};
  });
  trial.candidate = CandidateOverFolds(lambda, errors);
  if (job.classifies() || scores.back().held_out.size() > Index{4 * kEnoughHeldOut}) return trial;
  for (size_t f = folds.size(); f-- > 0 && trial.held_out.rows.size() < kEnoughHeldOut;) {
    trial.held_out.Append(folds[f].validation, scores[f].held_out);
  }
  return trial;
}

Candidate InUserUnits(const Job& job, Candidate candidate) {
  for (double* error : {&candidate.training_error, &candidate.training_spread,
                        &candidate.validation_error, &candidate.validation_spread}) {
    *error = *error / job.target_scale / job.target_scale;
  }
  return candidate;
}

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
