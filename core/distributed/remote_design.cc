#include "core/distributed/remote_design.h"

#include "core/data/spelling.h"
#include "core/distributed/flat.h"
#include "core/distributed/remote_rows.h"

namespace linserve {
namespace {

Pass SummaryPass(const Job& job, const FeatureSpec& features, HeldOut held_out) {
  const TrainingData& data = job.data;
  Pass pass{PassKind::kSummary,   job.spec(),       data.schema,   data.classes,
            data.numeric_classes, job.target_scale, held_out.from, held_out.to};
  pass.spec.features = features;
  // No part of the rows could work out the balance by itself.
  for (size_t i = 0; pass.spec.loss.balance_classes && i < data.active.size(); ++i) {
    const uint32_t row = data.active[i];
    const std::string& label = data.classes[static_cast<size_t>(data.targets[row])];
    pass.spec.loss.class_weights[label] = job.weights[row] / data.weights[row];
  }
  pass.spec.loss.balance_classes = false;
  return pass;
}

absl::Status CheckLevels(const Job& job, const TableSummary& summary) {
  for (size_t c = 0; c < job.data.schema.size(); ++c) {
    const InputColumn& input = job.data.schema[c];
    if (input.type != ColumnType::kCategory) continue;
    if (const size_t levels = summary.columns[c].tallies[0].size();
        levels > job.context.limits.levels) {
      return ResourceExhausted("column {} has {} levels, and the limit is {} (--max-levels)",
                               Quoted(input.name), levels, job.context.limits.levels);
    }
  }
  return absl::OkStatus();
}

// Gives `rows` a few targets and weights that have the true moments.
void StandInForTargets(const Job& job, const Moments& moments, Pass& pass, DesignRows& rows) {
  if (!job.classifies()) {
    rows.weights = Eigen::Vector2d(0.5, 0.5);
    rows.targets.resize(2, moments.means.size());
    rows.targets << (moments.means - moments.deviations).transpose(),
        (moments.means + moments.deviations).transpose();
    return;
  }
  std::vector<uint32_t> row_of_class(job.link.classes);
  for (const uint32_t row : job.data.active) {
    row_of_class[static_cast<size_t>(job.data.targets[row])] = row;
  }
  rows.weights = moments.means;
  rows.targets = TargetsOf(job, row_of_class);
  for (uint32_t k = 0; k < job.link.classes; ++k) {
    if (moments.means[k] == 0) pass.unseen_classes.push_back(k);
  }
}

}  // namespace

absl::StatusOr<RemoteDesign> BuildRemoteDesign(const Job& job, Cluster& cluster,
                                               const FeatureSpec& features, HeldOut held_out,
                                               size_t copies) {
  Pass pass = SummaryPass(job, features, held_out);
  ASSIGN_OR_RETURN(const PassSum summary, cluster.Run(pass));
  RETURN_IF_ERROR(CheckLevels(job, summary.summary));
  const auto reserve = [&](size_t width, double bytes) {
    return job.Reserve(width, copies * bytes);
  };
  ASSIGN_OR_RETURN(pass.features, FitFeatures(features, job.data.schema, summary.summary,
                                              /*local_rows=*/0, job.context.limits, reserve));
  const auto width = static_cast<Index>(pass.features.width());
  const double own_bytes = 8.0 * width * (24 + 3 * job.outputs());
  RETURN_IF_ERROR(reserve(width, own_bytes));

  pass.kind = PassKind::kMoments;
  ASSIGN_OR_RETURN(const PassSum sum, cluster.Run(pass));
  FlatReader reader(sum.numbers);
  pass.total_weight = reader.Number();
  const auto count = static_cast<size_t>(reader.Number());
  if (pass.total_weight == 0) {
    return InvalidArgument("validation leaves no rows to fit; give one value of lambda");
  }
  const Index all = std::ssize(sum.numbers) / 2 - 1;
  const Moments moments{reader.Take<Vector>(all), reader.Take<Vector>(all)};
  ASSIGN_OR_RETURN(const auto blocks, pass.features.Build(job.data.inputs, false, nullptr));
  DesignRows rows{.unscaled = DesignMatrix(blocks, {}, *features.intercept, job.watch),
                  .moments = {moments.means.head(width), moments.deviations.head(width)},
                  .count = count,
                  .total_weight = pass.total_weight};
  StandInForTargets(job, {moments.means.tail(all - width), moments.deviations.tail(all - width)},
                    pass, rows);

  const auto make_access = [&](const Design& design) {
    pass.centers = Flat(design.coordinates.centers);
    pass.scales = Flat(design.coordinates.scales);
    return RemoteRowAccess(cluster, pass, design.problem);
  };
  std::unique_ptr<Design> design = PoseDesign(job, pass.features, std::move(rows), make_access);
  RETURN_IF_ERROR(CheckSolvableRemotely(design->problem));
  RETURN_IF_ERROR(reserve(width, own_bytes + RemoteSolverBytes(design->problem)));
  return RemoteDesign{std::move(design), std::move(pass)};
}

}  // namespace linserve
