#include "core/distributed/remote_fit.h"

#include <utility>

#include "core/distributed/flat.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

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

// The survey saw only some of a large category's levels.
void CountAllLevels(Model& model) {
  const std::vector<const Vocabulary*> levels = model.features.LevelsByColumn();
  for (size_t c = 0; c < model.schema.size(); ++c) {
    if (levels[c] != nullptr) model.schema[c].level_count = levels[c]->size();
  }
}

}  // namespace

absl::StatusOr<Model> FitRemoteChoice(const Job& job, Cluster& cluster, Choice choice,
                                      RemoteDesign whole, decltype(FinalFitSteps::solve) solve) {
  choice.design = std::move(whole.design);
  const auto totals = [&](const Fit& fit, const Model&) {
    return RunFitTotals(cluster, whole.pass, *choice.design, fit);
  };
  const auto sandwich = [&](const Fit& fit, Index which, const Covariance& inverse) {
    return RunSandwich(cluster, whole.pass, fit, which, inverse);
  };
  ASSIGN_OR_RETURN(
      Model model,
      FitChoice(job, choice, {.solve = std::move(solve), .totals = totals, .sandwich = sandwich}));
  CountAllLevels(model);
  // Sums that only look right must not leave a version that cannot be loaded.
  RETURN_IF_ERROR(model.Check());
  return model;
}

}  // namespace linserve
