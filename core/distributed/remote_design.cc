#include "core/distributed/remote_design.h"

#include <algorithm>
#include <utility>

#include "core/data/spelling.h"
#include "core/distributed/flat.h"
#include "core/distributed/remote_rows.h"

namespace linserve {
namespace {

absl::Status CheckLevels(const Job& job, const TableSummary& summary) {
  for (size_t c = 0; c < job.data.schema.size(); ++c) {
    const InputColumn& input = job.data.schema[c];
    if (input.type != ColumnType::kCategory) continue;
    if (const size_t levels = summary.columns[c].tallies[0].size();
        levels > job.context.limits.levels) {
      return Refusal(FaultReason::kTooManyLevels, "column {} has {} levels, and the limit is {}",
                     Quoted(input.name), levels, job.context.limits.levels)
          .In(input.name);
    }
  }
  return absl::OkStatus();
}

// A few made-up rows with the same constant model as the true ones, from the moments of the columns
// that ResponseBlock gives.
Responses ResponsesWithMoments(const Job& job, const Moments& moments, Pass& pass) {
  if (!job.classifies()) {
    const Index targets = moments.means.size() - 1;
    const double exposure = moments.means[targets];
    const Vector means = moments.means.head(targets) / exposure;
    // A spread tells the size of a residual. A link needs none, and its targets stay valid.
    const Vector spreads = moments.deviations.head(targets) * (job.family().linked() ? 0 : 1);
    Responses two{.targets = Matrix(2, targets), .weights = Vector::Constant(2, exposure / 2)};
    two.targets << (means - spreads).transpose(), (means + spreads).transpose();
    return two;
  }
  std::vector<uint32_t> row_of_class(job.link().classes);
  for (const uint32_t row : job.data.active) row_of_class[job.data.ClassOf(row)] = row;
  for (uint32_t k = 0; k < row_of_class.size(); ++k) {
    if (moments.means[k] == 0) pass.unseen_classes.push_back(k);
  }
  return {.targets = ResponsesOf(job, row_of_class, 1).targets, .weights = moments.means};
}

// The share of the rows whose own fit is worth starting from, or zero. That fit is about
// coefficients / (2 rows) above the optimum, which Newton's method closes in a step or two.
double ShareToStartFrom(const Job& job, const Cluster& cluster, size_t width) {
  constexpr double kBytes = 16 << 20;
  constexpr double kLeastRowsForACoefficient = 40;
  const double share = std::min(0.25, kBytes / static_cast<double>(cluster.bytes() + 1));
  const double coefficients = (width + 1.0) * (job.link().softmax ? job.outputs() : 1);
  const bool enough = share * job.rows >= kLeastRowsForACoefficient * coefficients;
  return enough && !job.family().quadratic() ? share : 0;
}

}  // namespace

Pass SummaryPass(const Job& job, const FeatureSpec& features, HeldOut held_out) {
  const TrainingData& data = job.data;
  Pass pass{PassKind::kSummary,   job.spec(),       data.schema,   data.classes,
            data.numeric_classes, job.target_scale, held_out.from, held_out.to};
  pass.spec.features = features;
  // No part of the rows could work out the balance by itself.
  for (size_t i = 0; pass.spec.loss.balance_classes && i < data.active.size(); ++i) {
    const uint32_t row = data.active[i];
    pass.spec.loss.class_weights[data.classes[data.ClassOf(row)]] =
        job.responses.weights[row] / data.weights()[row];
  }
  pass.spec.loss.balance_classes = false;
  return pass;
}

absl::StatusOr<RemoteDesign> BuildRemoteDesign(const Job& job, Cluster& cluster,
                                               const FeatureSpec& features, HeldOut held_out,
                                               size_t copies) {
  Pass pass = SummaryPass(job, features, held_out);
  ASSIGN_OR_RETURN(const PassSum summary, cluster.Run(pass));
  RETURN_IF_ERROR(CheckLevels(job, summary.summary));
  const auto reserve = [&](size_t width, double bytes) {
    return job.Require(width, copies * bytes);
  };
  ASSIGN_OR_RETURN(pass.features, FitFeatures(features, job.data.schema, summary.summary,
                                              /*local_rows=*/0, job.context.limits, reserve));
  // A fold's search starts at a penalty so large that the constant model is near.
  if (held_out.from == held_out.to)
    pass.sample_share = ShareToStartFrom(job, cluster, pass.features.width());
  return PoseRemoteDesign(job, cluster, std::move(pass), copies);
}

absl::StatusOr<RemoteDesign> PoseRemoteDesign(const Job& job, Cluster& cluster, Pass pass,
                                              size_t copies) {
  const auto width = static_cast<Index>(pass.features.width());
  // A sample is held as it came, as features, and with a score and a curvature for each output.
  const double own_bytes =
      8.0 * width * (24 + 3 * job.outputs()) +
      pass.sample_share *
          (cluster.bytes() +
           8.0 * cluster.rows() * (pass.features.RowEntries() + 8.0 * job.outputs()));
  RETURN_IF_ERROR(job.Require(width, copies * own_bytes));

  pass.kind = PassKind::kMoments;
  ASSIGN_OR_RETURN(PassSum sum, cluster.Run(pass));
  pass.sample_share = 0;
  FlatReader reader(sum.numbers);
  pass.total_weight = reader.Number();
  const auto count = static_cast<size_t>(reader.Number());
  if (pass.total_weight == 0) {
    return InvalidArgument("validation leaves no rows to fit; give one value of lambda");
  }
  const Index all = std::ssize(sum.numbers) / 2 - 1;
  const Moments moments{reader.Take<Vector>(all), reader.Take<Vector>(all)};
  ASSIGN_OR_RETURN(const auto blocks, pass.features.Build(job.data.inputs, {}, nullptr));
  DesignRows rows{.unscaled = DesignMatrix(blocks, {}, *pass.spec.features.intercept, job.watch),
                  .moments = {moments.means.head(width), moments.deviations.head(width)},
                  .count = count,
                  .total_weight = pass.total_weight};
  rows.responses = ResponsesWithMoments(job,
                                        {.means = moments.means.tail(all - width),
                                         .deviations = moments.deviations.tail(all - width)},
                                        pass);
  const auto make_access = [&](const Design& design) {
    pass.centers = Flat(design.coordinates.centers);
    pass.scales = Flat(design.coordinates.scales);
    const TrainContext quiet{.cancelled = job.context.cancelled, .limits = job.context.limits};
    return RemoteRowAccess(cluster, pass, design.problem, {},
                           Cluster::OfTables(std::move(sum.sample), quiet));
  };
  std::unique_ptr<Design> design = PoseDesign(job, pass.features, std::move(rows), make_access);
  RETURN_IF_ERROR(CheckSolvableRemotely(design->problem));
  RETURN_IF_ERROR(job.Require(width, copies * (own_bytes + RemoteSolverBytes(design->problem))));
  return RemoteDesign{std::move(design), std::move(pass)};
}

}  // namespace linserve
