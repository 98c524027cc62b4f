#include "core/distributed/automatic_fit.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "core/data/binding.h"
#include "core/data/spelling.h"
#include "core/data/take_rows.h"
#include "core/distributed/flat.h"
#include "core/distributed/remote_fit.h"
#include "core/distributed/remote_rows.h"
#include "core/features/feature_state.h"
#include "core/model/effects.h"
#include "core/train/automatic_model.h"
#include "core/train/new_levels.h"

namespace linserve {
namespace {

// The model's features with every level of all the rows.
absl::StatusOr<GrownFeatures> WithAllLevels(const Job& job, Cluster& cluster, const Model& model) {
  TableSummary summary;
  if (std::ranges::count(model.schema, ColumnType::kCategory, &InputColumn::type) > 0) {
    ASSIGN_OR_RETURN(PassSum sum, cluster.Run(SummaryPass(job, job.spec().features, {})));
    summary = std::move(sum.summary);
  }
  size_t rows = 1;
  for (const ColumnSummary& column : summary.columns) {
    if (!column.tallies.empty()) rows = std::max(rows, column.tallies[0].size() + 1);
  }
  // Rows that stand in for the true ones: each level once, and then a missing cell or the first.
  std::vector<Column> columns;
  for (size_t c = 0; c < model.schema.size(); ++c) {
    Column& column = columns.emplace_back(Column{model.schema[c].name, Integers{}});
    if (model.schema[c].type != ColumnType::kCategory) continue;
    const Tally& levels = summary.columns[c].tallies[0];
    std::vector<int32_t> codes(rows, summary.columns[c].has_missing || levels.empty() ? -1 : 0);
    std::iota(codes.begin(), codes.begin() + std::ssize(levels), 0);
    column.cells = Strings{CellsOf(levels).dictionary, std::move(codes)};
  }
  return WithNewLevels(model, Table().WithColumns(std::move(columns)), std::vector<double>(rows, 1),
                       job.context.limits);
}

// The model's coefficients in the design's coordinates.
Coefficients InCoordinatesOf(const Job& job, const Design& design, const Model& model,
                             const std::vector<Index>& places) {
  const Index features = design.problem.x.features();
  const auto outputs = static_cast<Index>(model.output_count());
  Coefficients all = Coefficients::Zero(features + 1, outputs);
  all(places, Eigen::all) =
      Eigen::Map<const Coefficients>(model.coefficients.data(), std::ssize(places), outputs);
  Vector moved = design.coordinates.centers;
  moved(places) -= Eigen::Map<const Vector>(model.centers.data(), std::ssize(places));
  all.bottomRows(1) = Eigen::Map<const Coefficients>(model.centered_intercepts.data(), 1, outputs) +
                      moved.transpose().lazyProduct(all.topRows(features));
  all.topRows(features).array().colwise() /= design.coordinates.scales.array();
  return all * job.target_scale;
}

struct Derivatives {
  double loss;
  Eigen::ArrayXXd gradient;
  Eigen::ArrayXXd curvature;  // the Hessian's diagonal
};

Derivatives DerivativesAt(Cluster& cluster, Pass pass, Index fit, const Coefficients& at) {
  pass.kind = PassKind::kLoss;
  pass.fit = fit;
  pass.coefficients = Flat(at);
  pass.hessian = HessianPart::kDiagonal;
  const std::vector<double> numbers = cluster.Numbers(pass);
  FlatReader reader(numbers);
  return {reader.Number(), reader.Take<Coefficients>(at.rows(), at.cols()),
          reader.Take<Coefficients>(at.rows(), at.cols())};
}

// How firmly the sample holds each coefficient: by its rows' curvature, plus a ridge for each term
// that stands for the term's prior. That ridge is the one under which the other rows' gradients are
// likeliest, since each is their noise plus their curvature times the coefficient's error.
Vector FirmnessOf(const Job& job, const Design& design, const Derivatives& all,
                  const Derivatives& others) {
  constexpr int kHalfDecades = 20;  // above one row's curvature, and half as many below
  const auto rows = static_cast<double>(design.rows);
  const double dispersion = (job.family().dispersion == Dispersion::kOne ? 1 : 2 * all.loss) / rows;
  const Eigen::ArrayXXd sampled = (all.curvature - others.curvature).max(0);
  const double of_one_row = all.curvature.bottomRows(1).mean() / rows;
  Vector firmness = sampled.rowwise().mean();
  for (const Term& term : design.features.terms()) {
    const auto own = Eigen::seqN(static_cast<Index>(term.first), static_cast<Index>(term.width));
    const Eigen::ArrayXXd curvature = others.curvature(own, Eigen::all);
    const Eigen::ArrayXXd squares =
        others.gradient(own, Eigen::all).square() / (dispersion * curvature);
    std::pair<double, double> best = {HUGE_VAL, of_one_row};
    for (int step = kHalfDecades; step >= -kHalfDecades / 2; --step) {
      const double ridge = of_one_row * std::pow(10.0, step / 2.0);
      const Eigen::ArrayXXd inflation = 1 + curvature / (sampled(own, Eigen::all) + ridge);
      const double misfit = (curvature > 0).select(inflation.log() + squares / inflation, 0).sum();
      if (misfit < best.first) best = {misfit, ridge};
    }
    firmness(own).array() += best.second;
  }
  return firmness;
}

Fit SolveFromSample(const Job& job, Cluster& cluster, const RemoteDesign& whole,
                    const Coefficients& origin, double share) {
  // A tenth of the least gain in the objective that would show in an error.
  constexpr double kTolerance = 1e-4;
  const Problem& problem = whole.design->problem;
  Pass others = whole.pass;
  others.held_to = share;
  const auto access = RemoteRowAccess(cluster, others, problem, origin);
  const Index outputs = problem.outputs_per_fit();
  Fit all{{.coefficients = origin, .scores = Matrix(0, origin.cols()), .converged = true}};
  for (Index fit = 0; fit < problem.fits(); ++fit) {
    const Coefficients start = origin.middleCols(fit * outputs, outputs);
    const Derivatives of_all = DerivativesAt(cluster, whole.pass, fit, start);
    const Derivatives of_others = DerivativesAt(cluster, others, fit, start);
    const Penalty penalty{.l1 = Vector::Zero(origin.rows()),
                          .l2 = FirmnessOf(job, *whole.design, of_all, of_others)};
    const Solution change =
        access->Minimize({.fit = fit,
                          .penalty = penalty,
                          .start = Coefficients::Zero(origin.rows(), outputs),
                          .curvature = whole.design->fitter.constant().curvature,
                          .pinned = {},
                          .stopping = {.tolerance = kTolerance, .least_value = 1e-300}},
                         nullptr);
    all.coefficients.middleCols(fit * outputs, outputs) += change.coefficients;
    all.solver = change.solver + ", from the terms of a sample";
    all.iterations = std::max(all.iterations, change.iterations);
    all.objective += change.objective + of_all.loss - of_others.loss;
    all.measure = std::max(all.measure, change.measure);
    all.converged = all.converged && change.converged;
  }
  all.at_origin = all.coefficients.transpose() * problem.x.origin();
  return all;
}

}  // namespace

double SampleShare(const PassSum& survey, size_t most_rows) {
  constexpr double kCellsOfARow = 50;
  double cells = 0;
  for (const ColumnSurvey& column : survey.survey.columns)
    cells += column.kind == CellKind::kDense ? static_cast<double>(column.width) : 1;
  const double rows = static_cast<double>(most_rows) * std::min(1.0, kCellsOfARow / cells);
  return std::min(1.0, rows / static_cast<double>(survey.rows));
}

absl::StatusOr<SampleFit> TrainOnSample(const Spec& spec, Cluster& cluster, double share,
                                        const TrainContext& context) {
  ASSIGN_OR_RETURN(const PassSum drawn,
                   cluster.Run({.kind = PassKind::kSample, .spec = spec, .sample_share = share}));
  if (drawn.sample.size() != 1) return InvalidArgument("the sum is damaged: it has no sample");
  TrainContext quiet = context;
  quiet.progress = {};
  SampleFit fit;
  ASSIGN_OR_RETURN(fit.model, Train(Table(drawn.sample[0]).Unnumbered(), spec, quiet));
  ASSIGN_OR_RETURN(fit.inputs, BindInputs(TakeRows(drawn.sample[0], {}), fit.model.schema, {}));
  return fit;
}

absl::Status TakeChoicesOfSample(const SampleFit& sample, TrainingData& data) {
  const Model& of_sample = sample.model;
  if (!of_sample.spec.features.automatic) {
    TurnOffAutomatic(data.spec.features);
    std::ranges::copy_if(
        of_sample.warnings, std::back_inserter(data.warnings),
        [](const Warning& one) { return one.reason == WarningReason::kCurvesDidNotHelp; });
    return absl::OkStatus();
  }
  if (of_sample.spec.task != data.spec.task || of_sample.classes != data.classes) {
    return InvalidArgument(
        "target {} has a class so rare that the sample which chooses the terms lacks it; merge or "
        "drop the rare classes",
        Quoted(data.spec.targets[0]));
  }
  data.spec = of_sample.spec;
  data.schema = of_sample.schema;
  data.inputs = sample.inputs;
  return absl::OkStatus();
}

absl::StatusOr<Model> RefitTerms(Job& job, Cluster& cluster, const Model& of_sample, double share) {
  ASSIGN_OR_RETURN(const GrownFeatures grown, WithAllLevels(job, cluster, of_sample));
  job.data.schema = grown.schema;
  Pass pass = SummaryPass(job, job.spec().features, {});
  pass.features = grown.features;
  ASSIGN_OR_RETURN(RemoteDesign whole, PoseRemoteDesign(job, cluster, std::move(pass), 1));
  const Coefficients origin = InCoordinatesOf(job, *whole.design, of_sample, grown.places);
  Fit fit = SolveFromSample(job, cluster, whole, origin, share);
  Choice choice{.features = of_sample.spec.features,
                .lambda = of_sample.summary.lambda,
                .validation = of_sample.spec.validation,
                .report = of_sample.summary.validation};
  ASSIGN_OR_RETURN(Model model,
                   FitRemoteChoice(job, cluster, std::move(choice), std::move(whole),
                                   [&](const auto& /*report*/) { return std::move(fit); }));
  model.residual_quantiles = of_sample.residual_quantiles;
  model.weighted_quantiles = of_sample.weighted_quantiles;
  model.summary.no_inference = of_sample.summary.no_inference;
  model.term_spreads = of_sample.term_spreads;
  model.summary.terms = RankTerms(model);
  return model;
}

}  // namespace linserve
