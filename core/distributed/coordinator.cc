#include "core/distributed/coordinator.h"

#include <chrono>

#include "core/design/row_errors.h"
#include "core/distributed/automatic_fit.h"
#include "core/distributed/flat.h"
#include "core/distributed/read_survey.h"
#include "core/distributed/remote_design.h"
#include "core/distributed/remote_fit.h"

namespace linserve {
namespace {

// The ErrorSums of the rows fitted, and of those held out.
std::pair<Eigen::Array4d, Eigen::Array4d> RunErrors(Cluster& cluster, Pass pass,
                                                    const Coefficients& coefficients) {
  pass.kind = PassKind::kValidationErrors;
  pass.coefficients = Flat(coefficients);
  const std::vector<double> numbers = cluster.Numbers(pass);
  return {Eigen::Array4d(numbers.data()), Eigen::Array4d(numbers.data() + 4)};
}

class RemoteValidator final : public Validator {
 public:
  RemoteValidator(Cluster& cluster, std::vector<RemoteDesign> folds)
      : cluster_(cluster), folds_(std::move(folds)) {}

  std::vector<Trial> TrySome(std::span<const double> lambdas) override {
    const double lambda = lambdas.front();
    std::vector<FoldErrors> errors;
    for (const RemoteDesign& fold : folds_) {
      const Coefficients coefficients = fold.design->fitter.Estimate(lambda).coefficients;
      const auto [fitted, held] = RunErrors(cluster_, fold.pass, coefficients);
      if (held[0] == 0) continue;
      errors.push_back({.training = MeanOf(fitted),
                        .validation = MeanOf(held),
                        .weight = held[0] * fold.pass.total_weight,
                        .nonzero_count = fold.design->NonzeroCount(coefficients)});
    }
    if (errors.empty()) {
      cluster_.Fail(InvalidArgument("no row was held out to validate; give one value of lambda"));
      return {Trial{}};
    }
    return {Trial{CandidateOverFolds(lambda, errors)}};
  }

  const Design& first_design() const override { return *folds_.front().design; }

 private:
  Cluster& cluster_;
  std::vector<RemoteDesign> folds_;
};

// Every fold takes its own passes, so a holdout is the default at any size.
FoldPlan RemoteFoldPlan(const Job& job, Cluster& cluster) {
  ValidationSpec validation = job.spec().validation;
  if (validation.folds || validation.method == ValidationMethod::kKFold) {
    validation.method = ValidationMethod::kKFold;
    validation.folds = validation.folds.value_or(5);
  } else {
    validation.method = ValidationMethod::kHoldout;
    validation.holdout_fraction = validation.holdout_fraction.value_or(0.2);
  }
  const size_t count = validation.folds.value_or(1);
  const double share = validation.holdout_fraction.value_or(1.0 / count);
  const auto validator =
      [&job, &cluster, count,
       share](const FeatureSpec& features) -> absl::StatusOr<std::unique_ptr<Validator>> {
    std::vector<RemoteDesign> folds(count);
    for (size_t f = 0; f < count; ++f) {
      ASSIGN_OR_RETURN(
          folds[f], BuildRemoteDesign(job, cluster, features, {f * share, (f + 1) * share}, count));
    }
    return std::make_unique<RemoteValidator>(cluster, std::move(folds));
  };
  return {validation, count, validator};
}

absl::StatusOr<Model> CoordinateFit(const Job& job, Cluster& cluster) {
  ASSIGN_OR_RETURN(Choice choice, Choose(job, RemoteFoldPlan(job, cluster)));
  ASSIGN_OR_RETURN(RemoteDesign whole, BuildRemoteDesign(job, cluster, choice.features, {}, 1));
  return FitRemoteChoice(job, cluster, std::move(choice), std::move(whole));
}

}  // namespace

absl::StatusOr<Model> TrainDistributed(const Spec& spec, const PassSum& survey, const RunPass& run,
                                       const TrainContext& context, size_t sample_rows) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(CheckSpec(spec));
  RETURN_IF_ERROR(CheckDistributable(spec));
  if (survey.rows == 0) return InvalidArgument("the table is empty: it has no rows to train on");
  ASSIGN_OR_RETURN(TrainingData data, ReadSurvey(survey.survey, spec, context.limits));
  Cluster cluster(run, survey.rows, survey.survey.bytes);
  TrainContext watched = context;
  watched.cancelled = [&] {
    return cluster.failed() || (context.cancelled && context.cancelled());
  };
  const auto fit = [&]() -> absl::StatusOr<Model> {
    const double share = SampleShare(survey, sample_rows);
    SampleFit sample;
    if (spec.features.automatic) {
      ASSIGN_OR_RETURN(sample, TrainOnSample(spec, cluster, share, watched));
      if (share == 1) return std::move(sample.model);
      RETURN_IF_ERROR(TakeChoicesOfSample(sample, data));
    }
    Job job(std::move(data), watched);
    job.rows = survey.survey.active_rows;
    if (!job.spec().features.automatic) return CoordinateFit(job, cluster);
    return RefitTerms(job, cluster, sample.model, share);
  };
  absl::StatusOr<Model> model = fit();
  RETURN_IF_ERROR(cluster.status());
  if (model.ok()) {
    model->summary.fit_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return model;
}

}  // namespace linserve
