#include "core/design/design.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/design/design_memory.h"
#include "core/design/orderings.h"
#include "core/linalg/parallel.h"
#include "core/solve/strategy.h"

namespace linserve {
namespace {

bool MayPenalise(const Spec& spec) {
  const std::vector<double>& lambdas = spec.penalty.lambdas;
  return lambdas.empty() || std::ranges::max(lambdas) > 0;
}

// The last fit is on all rows, alone. Its needs count now, so that no search ends in a refusal.
absl::Status ReserveSolver(const Job& job, const SolverMemory& posed, double copies,
                           Design& design) {
  const Problem& problem = design.problem;
  const double together = SolvedInTurn(problem) ? 1 : CallsAtOnce(copies);
  const SolverMemory solver = MemoryToFit(job, problem, together);
  const double kept = posed.kept + solver.kept;
  const double solving = together * solver.running;
  const double building = CallsAtOnce(copies - 1) * posed.running;
  const double after = BytesAfterFit(job, design.features, problem) - (copies - 1) * kept;
  return job.Reserve(design.memory, design.features.width(), copies * kept,
                     std::max({solving, building, after}));
}

std::unique_ptr<RowAccess> RowsInMemory(const Design& design) {
  return LocalRowAccess(design.problem);
}

}  // namespace

Coordinates ChooseCoordinates(const Spec& spec, const DesignMatrix& x, Moments moments,
                              Vector& penalty_scales) {
  const Index features = x.features();
  Coordinates result{std::move(moments), Vector::Zero(features), Vector::Ones(features)};
  const Vector& means = result.moments.means;
  const Vector& deviations = result.moments.deviations;
  const auto size = [&](Index j) { return std::hypot(means[j], deviations[j]); };
  Vector spreads = deviations;
  for (Index j = 0; j < features && !x.intercept(); ++j) spreads[j] = size(j);
  result.variances = spreads.cwiseAbs2();
  penalty_scales = Vector::Ones(x.width());
  if (x.intercept()) penalty_scales[features] = 0;

  // A penalty on the raw scale squares the scale. It crushes a column this small in any case.
  const double largest_raw_scale = MayPenalise(spec) ? 0x1p200 : HUGE_VAL;
  for (const auto& block : x.dense()) {
    const bool standardized = block.standardized && *spec.features.standardize;
    for (Index j = block.first; j < block.first + static_cast<Index>(block.width); ++j) {
      if (x.intercept()) result.centers[j] = means[j];
      result.scales[j] = UnitScale(spreads[j] > 0 ? spreads[j] : std::abs(means[j]));
      if (spreads[j] == 0) continue;
      if (block.standardized) result.numbers.push_back(j);
      if (standardized) {
        penalty_scales[j] = result.scales[j] * spreads[j];
        result.variances[j] = 1;
      } else {
        penalty_scales[j] = result.scales[j] = std::min(result.scales[j], largest_raw_scale);
      }
    }
  }
  // Preconditioners cope with a sparse column's scale, as long as its squares are finite.
  for (const auto& block : x.sparse()) {
    if (block.uncentered) continue;  // a table, whose orderings need one scale for all its values
    for (Index j = block.first; j < block.first + static_cast<Index>(block.width); ++j) {
      if (const double rms = size(j); rms > 0x1p40 || rms < 0x1p-40) {
        penalty_scales[j] = result.scales[j] = std::min(UnitScale(rms), largest_raw_scale);
      }
    }
  }
  return result;
}

Responses ResponsesOf(const Job& job, std::span<const uint32_t> rows, double total_weight) {
  Responses responses = job.responses.Rows(rows);
  // No weight may round to zero, since softmax divides by it.
  responses.weights = (responses.weights / total_weight).cwiseMax(1e-200);
  if (!job.classifies() || job.link().softmax) return responses;
  Matrix signs(responses.rows(), job.outputs());
  for (Index k = 0; k < signs.cols(); ++k) signs.col(k) = job.link().Signs(responses.targets, k);
  responses.targets = std::move(signs);
  return responses;
}

Coefficients InUserUnits(const Job& job, const Design& design, const Fit& fit) {
  const Index features = design.problem.x.features();
  Coefficients coefficients = Coefficients::Zero(features + 1, fit.coefficients.cols());
  coefficients.topRows(features) =
      design.coordinates.scales.asDiagonal() * fit.coefficients.topRows(features);
  if (design.problem.x.intercept()) coefficients.bottomRows(1) = fit.at_origin.transpose();
  return coefficients / job.target_scale;
}

std::unique_ptr<Design> PoseDesign(const Job& job, FeatureSet features, DesignRows rows,
                                   const Design::RowAccessFactory& make_access) {
  const Spec& spec = job.spec();
  Vector penalty_scales;
  Coordinates coordinates =
      ChooseCoordinates(spec, rows.unscaled, std::move(rows.moments), penalty_scales);
  Problem problem{
      .x = rows.unscaled.Scaled(coordinates.centers, coordinates.scales),
      .family = job.family(),
      .responses = std::move(rows.responses),
      .softmax_classes = job.link().softmax ? static_cast<Index>(job.link().classes) : 0,
      .penalty_scales = std::move(penalty_scales),
      // Scaling the targets scales the L1 term once and everything else twice.
      .l1_share = spec.penalty.l1_ratio * job.target_scale,
      .l2_share = 1 - spec.penalty.l1_ratio,
      .solver = spec.solver,
  };
  return std::make_unique<Design>(std::move(features), std::move(coordinates), std::move(problem),
                                  rows.count, rows.total_weight, make_access);
}

absl::StatusOr<std::unique_ptr<Design>> BuildDesign(const Job& job, const FeatureSpec& features,
                                                    const std::vector<uint32_t>& rows,
                                                    DesignOptions options) {
  const Spec& spec = job.spec();
  const auto copies = static_cast<double>(options.copies);
  MemoryClaim memory = ClaimOn(&job.watch);
  std::vector<double> seen_weights(job.responses.rows());
  for (const uint32_t row : rows) seen_weights[row] = job.responses.weights[row];
  const auto reserve = [&](size_t width, double bytes) {
    return job.Require(width, copies * bytes);
  };
  ASSIGN_OR_RETURN(FeatureSet fitted,
                   FitFeatures(features, job.data.schema, job.data.inputs, seen_weights,
                               job.context.limits, reserve, &job.watch));
  RETURN_IF_ERROR(job.Alive());
  // A solver that takes one row at a time wants it in one piece.
  const bool by_rows =
      spec.solver.kind == SolverKind::kSgd || job.family().shape == LossShape::kPerceptron;
  const FeatureForm form{.precise = options.precise, .on_the_fly = !by_rows};
  // The solver's share is known only later.
  const SolverMemory posed = copies > 0 ? MemoryToPose(job, fitted, form) : SolverMemory();
  RETURN_IF_ERROR(job.Reserve(memory, fitted.width(), copies * posed.kept, posed.running));
  ASSIGN_OR_RETURN(const auto blocks,
                   fitted.Build(job.data.inputs, form, nullptr, UnseenLevels::kWarn, &job.watch));

  const double total_weight = job.responses.weights(std::span(rows)).sum();
  if (!std::isfinite(total_weight)) return InvalidArgument("the sum of the row weights overflows");
  Responses responses = ResponsesOf(job, rows, total_weight);
  const DesignMatrix raw(blocks, rows, *spec.features.intercept, job.watch);
  const bool as_read = rows.size() == job.data.active.size() && !spec.has_class_weights();
  Moments moments = FeatureMoments(raw, responses.weights, as_read);
  RETURN_IF_ERROR(job.Alive());
  std::unique_ptr<Design> design = PoseDesign(job, fitted,
                                              {.unscaled = raw,
                                               .moments = std::move(moments),
                                               .responses = std::move(responses),
                                               .count = rows.size(),
                                               .total_weight = total_weight},
                                              RowsInMemory);
  ASSIGN_OR_RETURN(design->problem.orderings, OrderingsOf(features, fitted));
  design->memory = std::move(memory);
  if (copies > 0) RETURN_IF_ERROR(ReserveSolver(job, posed, copies, *design));
  return design;
}

absl::StatusOr<std::unique_ptr<Design>> RestrictDesign(const Job& job, const Design& whole,
                                                       const std::vector<uint32_t>& rows) {
  const SolverMemory own = MemoryToRefit(job, whole.problem);
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(job.Reserve(memory, whole.features.width(), own.kept, own.running));
  const double total_weight = job.responses.weights(std::span(rows)).sum();
  Problem problem = whole.problem;
  problem.x = problem.x.WithRows(rows);
  problem.responses = ResponsesOf(job, rows, total_weight);
  auto design = std::make_unique<Design>(whole.features, whole.coordinates, std::move(problem),
                                         rows.size(), total_weight, RowsInMemory);
  design->memory = std::move(memory);
  return design;
}

}  // namespace linserve
