#include "core/search/links.h"

#include "core/data/spelling.h"

#include <algorithm>
#include <cmath>

#include "core/data/rounding.h"

namespace linserve::gam {
namespace {

Eigen::ArrayXd ActiveTargets(const TrainingData& data) {
  return data.responses.targets(std::span(data.active), 0);
}

std::vector<double> BoundsOfLogit(const Eigen::ArrayXd& y) {
  if (y.minCoeff() >= 0 && y.maxCoeff() <= 1) return {0, 1};
  // The exact ends would be cells of training rows. Wider ones would need finite scores for rows
  // that lie at a true bound, and those are round already.
  const double room = (y.maxCoeff() - y.minCoeff()) / 100;
  return {RoundedToward(y.minCoeff(), y.minCoeff() - room),
          RoundedToward(y.maxCoeff(), y.maxCoeff() + room)};
}

}  // namespace

absl::Status ResolveLink(TrainingData& data) {
  LossSpec& loss = data.spec.loss;
  if (!loss.linked_squares()) return absl::OkStatus();
  const Eigen::ArrayXd y = ActiveTargets(data);
  const std::string& target = data.spec.targets[0];
  if (loss.link == LinkKind::kLog && !(y.minCoeff() >= 0 && y.maxCoeff() > 0)) {
    return Refusal(FaultReason::kSpec,
                   "the log link needs targets of zero or more, and not all zero, which {} are not",
                   Quoted(target))
        .In(target);
  }
  if (loss.link == LinkKind::kLog || !loss.bounds.empty()) return absl::OkStatus();
  loss.bounds = BoundsOfLogit(y);
  if (CheckFamily(loss).ok()) return absl::OkStatus();
  return Refusal(FaultReason::kSpec, "target {} has no range for the logit link to lie in",
                 Quoted(target))
      .In(target);
}

std::vector<LinkChoice> LinksToTry(const Job& job) {
  const Spec& spec = job.spec();
  if (spec.loss.link != LinkKind::kUnspecified || job.classifies() || !job.family().quadratic() ||
      spec.loss.log_target || spec.has_offsets() || job.target_scale != 1) {
    return {{.link = spec.loss.link, .bounds = spec.loss.bounds}};
  }
  std::vector<LinkChoice> links = {{.link = LinkKind::kIdentity}};
  const Eigen::ArrayXd y = ActiveTargets(job.data);
  const double least = y.minCoeff();
  const double most = y.maxCoeff();
  const Eigen::ArrayXd centered = y - y.mean();
  // Effects that multiply leave a tail to the right.
  constexpr double kMinSkewness = 0.5;
  if (least >= 0 &&
      centered.cube().mean() > kMinSkewness * std::pow(centered.square().mean(), 1.5)) {
    // Several large effects can multiply to far more than any target. Over time, targets may grow.
    const bool dated =
        std::ranges::count(job.data.schema, ColumnType::kTimestamp, &InputColumn::type) > 0;
    const double ceiling = most * (dated ? 4 : 1.1);
    links.push_back(
        {.link = LinkKind::kLog, .bounds = {0, RoundedToward(ceiling, 1.15 * ceiling)}});
  }
  // Rows pile up at a true bound. Evenly spread ones have 2% so near to each end.
  const double near = (most - least) / 50;
  const auto piles = [&](const auto& at_end) { return 40 * at_end.count() > y.size(); };
  if (most > least && piles(y <= least + near) && piles(y >= most - near))
    links.push_back({.link = LinkKind::kLogit, .bounds = BoundsOfLogit(y)});
  return links;
}

}  // namespace linserve::gam
