#include "core/distributed/coordinator.h"

#include <chrono>

#include "core/design/row_errors.h"
#include "core/distributed/flat.h"
#include "core/distributed/read_survey.h"
#include "core/distributed/remote_design.h"
#include "core/features/feature_state.h"
#include "core/train/final_fit.h"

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

absl::StatusOr<FitTotals> RunFitTotals(Cluster& cluster, Pass pass, const Design& design,
                                       const Fit& fit) {
  pass.kind = PassKind::kFitTotals;
  pass.coefficients = Flat(fit.coefficients);
  pass.direction = Flat(design.fitter.constant().intercepts);
  ASSIGN_OR_RETURN(const PassSum sum, cluster.Run(pass));
  FlatReader reader(sum.numbers);
  return FitTotals{
      .sums = reader.Take<Matrix>(std::ssize(pass.spec.targets), FitTotals::kColumns),
      .levels = reader.Take<Matrix>(design.problem.x.width(), HasRatingTable(pass.spec) ? 2 : 0)};
}

absl::StatusOr<SandwichSums> RunSandwich(Cluster& cluster, Pass pass, const Fit& fit, Index which,
                                         const Covariance& inverse) {
  pass.kind = PassKind::kSandwich;
  pass.coefficients = Flat(fit.coefficients);
  // Dependent columns leave the factor narrower than a pass expects.
  const Index side = inverse.whole().rows() - inverse.outputs();
  Coefficients factor = inverse.whole();
  factor.conservativeResizeLike(Coefficients::Zero(factor.rows(), side));
  pass.direction = Flat(factor);
  pass.fit = which;
  ASSIGN_OR_RETURN(const PassSum sum, cluster.Run(pass));
  FlatReader reader(sum.numbers);
  return SandwichSums{
      .middle = reader.Take<Matrix>(side, side),
      .influence = reader.Take<Matrix>(inverse.whole().rows() + 1, SandwichSums::kColumns)};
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

// The survey saw only some of a large category's levels.
void CountAllLevels(Model& model) {
  const std::vector<const Vocabulary*> levels = model.features.LevelsByColumn();
  for (size_t c = 0; c < model.schema.size(); ++c) {
    if (levels[c] != nullptr) model.schema[c].level_count = levels[c]->size();
  }
}

absl::StatusOr<Model> CoordinateFit(const Job& job, Cluster& cluster) {
  ASSIGN_OR_RETURN(Choice choice, Choose(job, RemoteFoldPlan(job, cluster)));
  ASSIGN_OR_RETURN(RemoteDesign whole, BuildRemoteDesign(job, cluster, choice.features, {}, 1));
  choice.design = std::move(whole.design);
  const auto totals = [&](const Fit& fit, const Model&) {
    return RunFitTotals(cluster, whole.pass, *choice.design, fit);
  };
  const auto sandwich = [&](const Fit& fit, Index which, const Covariance& inverse) {
    return RunSandwich(cluster, whole.pass, fit, which, inverse);
  };
  ASSIGN_OR_RETURN(Model model, FitChoice(job, choice, {.totals = totals, .sandwich = sandwich}));
  CountAllLevels(model);
  // Sums that only look right must not leave a version that cannot be loaded.
  RETURN_IF_ERROR(model.Check());
  return model;
}

}  // namespace

absl::StatusOr<Model> TrainDistributed(const Spec& spec, const PassSum& survey, const RunPass& run,
                                       const TrainContext& context) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(CheckSpec(spec));
  RETURN_IF_ERROR(CheckDistributable(spec));
  if (survey.rows == 0) return InvalidArgument("the table is empty: it has no rows to train on");
  ASSIGN_OR_RETURN(TrainingData data, ReadSurvey(survey.survey, spec, context.limits));
  Cluster cluster(run, survey.rows);
  TrainContext watched = context;
  watched.cancelled = [&] {
    return cluster.failed() || (context.cancelled && context.cancelled());
  };
  Job job(std::move(data), watched);
  job.rows = survey.survey.active_rows;
  absl::StatusOr<Model> model = CoordinateFit(job, cluster);
  RETURN_IF_ERROR(cluster.status());
  if (model.ok()) {
    model->summary.fit_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return model;
}

}  // namespace linserve
