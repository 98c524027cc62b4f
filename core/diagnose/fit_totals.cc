#include "core/diagnose/fit_totals.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/design/row_errors.h"
#include "core/model/distributions.h"
#include "core/model/roles.h"

namespace linserve {
namespace {

// ln p(y | mean = y) for counts, and for a proportion the same over its trials. For the gamma loss,
// the part of it that holds no dispersion.
double SaturatedTerm(const Family& family, double y, double trials) {
  if (y == 0 || (family.logit_link && y == 1)) return 0;
  if (family.logit_link) {
    return y * std::log(y) + (1 - y) * std::log1p(-y) +
           (LogGamma(trials + 1) - LogGamma(trials * y + 1) - LogGamma(trials * (1 - y) + 1)) /
               trials;
  }
  if (!family.counts()) return -std::log(y);
  const double theta = family.theta();
  if (std::isinf(theta)) return y * std::log(y) - y - LogGamma(y + 1);
  return LogGamma(y + theta) - LogGamma(theta) - LogGamma(y + 1) - theta * std::log1p(y / theta) -
         y * std::log1p(theta / y);
}

void AddClassifierRun(const Readout& readout, const Responses& rows, const Matrix& scores,
                      Matrix& sums) {
  const auto total = [&](ErrorKind kind) {
    return rows.weights.dot(readout.Errors(kind, scores, rows).col(0));
  };
  sums(0, FitTotals::kMistakes) = total(ErrorKind::kZeroOne);
  if (readout.validation_error() == ErrorKind::kLogLoss)
    sums(0, FitTotals::kError) = total(ErrorKind::kLogLoss);
}

void AddRegressionRun(const Readout& readout, const Responses& rows, const Matrix& scores,
                      const Vector& constants, Matrix& sums) {
  const Family& family = readout.family();
  const auto totals = [&](Matrix at) -> Vector {
    return readout.Errors(readout.validation_error(), std::move(at), rows)
        .transpose()
        .lazyProduct(rows.weights);
  };
  sums.col(FitTotals::kError) = totals(scores);
  sums.col(FitTotals::kConstantError) = totals(constants.transpose().replicate(scores.rows(), 1));
  if (family.log_target()) {
    sums.col(FitTotals::kExpResidual) =
        (rows.targets - scores).array().exp().matrix().transpose().lazyProduct(rows.weights);
  }
  for (Index k = 0; k < scores.cols() && family.smooth() && !family.quadratic(); ++k) {
    Vector gradient = scores.col(k);
    Vector curvature(gradient.size());
    rows.AddOffsets(0, gradient);
    if (family.log_link) {
      sums(k, FitTotals::kActual) = rows.weights.dot(rows.targets.col(k));
      sums(k, FitTotals::kExpected) = rows.weights.dot(gradient.array().exp().matrix());
    }
    family.loss().Evaluate(rows.targets.col(k).data(), rows.weights.data(), gradient, curvature);
    sums(k, FitTotals::kCurvature) = curvature.sum();
    Vector expected = rows.weights;
    family.ExpectCurvature(rows, scores.col(k), expected);
    sums(k, FitTotals::kPearson) = gradient.dot(gradient.cwiseQuotient(expected.cwiseMax(1e-300)));
  }
}

}  // namespace

Matrix SumLevels(const Job& job, const DesignMatrix& x, std::span<const uint32_t> rows) {
  const Responses own = job.data.responses.Rows(rows);
  Matrix terms(own.rows(), 2);
  terms << own.weights, own.weights.cwiseProduct(own.targets.col(0));
  if (own.has_offsets()) terms.col(0).array() *= own.offsets.array().exp();
  return x.MultiplyTransposed(terms);
}

bool HasRatingTable(const Spec& spec) {
  return spec.targets.size() == 1 && Family(spec.loss).multiplicative();
}

absl::StatusOr<FitTotals> SumFitTotals(const Job& job, const std::vector<Calibration>& calibration,
                                       const DesignMatrix& x, std::span<const uint32_t> rows,
                                       const Matrix& scores, const Vector& constants, double unit) {
  const TrainingData& data = job.data;
  DecisionRule rule;
  if (job.classifies()) {
    ASSIGN_OR_RETURN(
        rule, DecisionRule::Create(job.spec().decision, {data.classes, data.numeric_classes},
                                   job.link().positive, GivesProbabilities(job.spec().loss)));
  }
  const Readout readout(job.spec(), data.classes, calibration, std::move(rule));
  const Responses& all = job.classifies() ? data.responses : job.responses;
  // Only an unpenalised fit reports its likelihood.
  const bool likelihood_terms =
      job.family().linked() && std::ranges::count(job.spec().penalty.lambdas, 0) > 0;
  const bool counted = WeightsAreCounts(job.spec());
  const bool trials = MeaningOfWeights(job.spec()) == WeightMeaning::kPrecision;
  const Matrix zero = Matrix::Zero(all.targets.cols(), FitTotals::kColumns);
  const auto sum_run = [&](Index first, Index count) {
    Responses run = all.Rows(rows.subspan(first, count));
    Matrix sums = zero;
    for (Index k = 0; likelihood_terms && k < sums.rows(); ++k) {
      for (Index i = 0; i < count; ++i) {
        sums(k, FitTotals::kSaturated) +=
            unit * run.weights[i] *
            SaturatedTerm(job.family(), run.targets(i, k), trials ? run.weights[i] : 1);
      }
    }
    if (!counted) sums.col(FitTotals::kLogWeight).setConstant(run.weights.array().log().sum());
    run.weights *= unit;
    sums.col(FitTotals::kWeight).setConstant(run.weights.sum());
    if (job.classifies()) {
      AddClassifierRun(readout, run, scores.middleRows(first, count), sums);
    } else {
      AddRegressionRun(readout, run, scores.middleRows(first, count), constants, sums);
    }
    return sums;
  };
  return FitTotals{.sums = SumOverRuns(rows.size(), scores.cols(), zero, sum_run),
                   .levels = HasRatingTable(job.spec()) ? SumLevels(job, x, rows) : Matrix()};
}

}  // namespace linserve
