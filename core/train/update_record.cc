#include "core/train/update_record.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/data/take_rows.h"
#include "core/design/row_errors.h"
#include "core/diagnose/residual_quantiles.h"
#include "core/diagnose/training_metrics.h"
#include "core/drift/baseline.h"
#include "core/eval/overlap.h"
#include "core/model/effects.h"
#include "core/train/later_rows.h"

namespace linserve {
namespace {

// So many new rows describe the present better than the earlier ones do.
constexpr size_t kRowsThatDescribe = 500;

void BlendInto(std::vector<double>& fresh, const std::vector<double>& earlier, double share) {
  for (size_t i = 0; i < fresh.size(); ++i) fresh[i] = std::lerp(fresh[i], earlier[i], share);
}

// A regression's best constant over all rows, as a score.
Vector BlendedConstants(const Job& job, const UpdateFacts& facts) {
  if (job.classifies()) return {};
  const Family& family = job.family();
  Responses rows = job.responses.Rows(job.data.active);
  rows.weights /= rows.weights.sum();
  Vector constants = family.FitConstant(rows, 0).intercepts;
  for (Index k = 0; k < constants.size(); ++k) {
    const double fresh = constants[k] / job.target_scale;
    const double earlier = facts.before.baseline[k];
    constants[k] =
        job.target_scale *
        (family.log_link ? family.ScoreOf(std::lerp(family.ValueOf(fresh), earlier, facts.share))
                         : std::lerp(fresh, family.ScoreOf(earlier), facts.share));
  }
  return constants;
}

absl::Status AddTotals(const Job& job, const UpdateFacts& facts, const Vector& constants,
                       Model& model) {
  const Model& before = facts.before;
  ASSIGN_OR_RETURN(FitTotals totals, SumFitTotals(job, {}, facts.x, job.data.active, facts.scores,
                                                  constants, 1 / job.data.responses.weights.sum()));
  for (const LevelTotals& earlier : before.level_totals) {
    for (size_t j = 0; j < earlier.claims.size() && totals.levels.size() > 0; ++j) {
      totals.levels.row(facts.places[earlier.first_feature + j]) +=
          (1 - facts.forget) * Eigen::RowVector2d(earlier.exposures[j], earlier.claims[j]);
    }
  }
  if (before.level_totals.empty()) totals.levels.resize(0, 0);
  AddTrainingMetrics(job, constants, totals, model);
  model.summary.training_metrics.clear();  // they would be those of the new rows alone
  BlendInto(model.smearing, before.smearing, facts.share);
  if (job.classifies()) BlendInto(model.baseline, before.baseline, facts.share);
  return absl::OkStatus();
}

// The new rows' held-out error, averaged with the earlier rows'.
ValidationReport BlendedReport(const Job& job, const UpdateFacts& facts, double lambda) {
  const MeanError fresh =
      MeanErrorOf(job.readout, job.responses, job.data.active, facts.held_scores);
  const MeanError fitted = MeanErrorOf(job.readout, job.responses, job.data.active, facts.scores);
  const double unit = 1 / job.target_scale / job.target_scale;
  Candidate earlier;
  if (const auto& report = facts.before.summary.validation) {
    const auto chosen = std::ranges::find(report->candidates, true, &Candidate::chosen);
    if (chosen != report->candidates.end()) earlier = *chosen;
  }
  const double share = earlier.chosen ? facts.share : 0;
  const double own = unit * (1 - share);
  return {
      .method = ValidationMethod::kKFold,
      .folds = 2,
      .metric = NameOf(job.readout.validation_error()),
      .candidates = {
          {.lambda = lambda,
           .training_error = own * fitted.mean + share * earlier.training_error,
           .training_spread = std::hypot(own * fitted.spread, share * earlier.training_spread),
           .validation_error = own * fresh.mean + share * earlier.validation_error,
           .validation_spread = std::hypot(own * fresh.spread, share * earlier.validation_spread),
           .chosen = true}}};
}

// Each new row's error under the model that held it out, and then under a constant.
Matrix ErrorsBesideConstant(const Job& job, const UpdateFacts& facts, const Vector& constants,
                            const Model& model) {
  const Responses rows = job.responses.Rows(job.data.active);
  ErrorKind kind = job.readout.validation_error();
  if (job.classifies() && kind != ErrorKind::kLogLoss) kind = ErrorKind::kZeroOne;
  Matrix errors(rows.rows(), 2);
  errors.col(0) = job.readout.Errors(kind, facts.held_scores, rows).rowwise().mean();
  if (!job.classifies()) {
    const Matrix scores = constants.transpose().replicate(rows.rows(), 1);
    errors.col(1) = job.readout.Errors(kind, scores, rows).rowwise().mean();
    return errors;
  }
  Eigen::ArrayXd shares(model.classes.size());
  for (Index k = 0; k < shares.size(); ++k) {
    const auto& factors = job.spec().loss.class_weights;
    const auto factor = factors.find(model.classes[k]);
    shares[k] = model.baseline[k] * (factor == factors.end() ? 1 : factor->second);
  }
  shares /= shares.sum();
  for (Index row = 0; row < rows.rows(); ++row) {
    const double share = shares[static_cast<Index>(rows.targets(row, 0))];
    errors(row, 1) = kind == ErrorKind::kLogLoss ? -std::log(share) : share < shares.maxCoeff();
  }
  return errors;
}

// Where the earlier rows weigh most, a bad day must be more than chance to hold the update back.
void WarnIfNoBetter(const Job& job, const UpdateFacts& facts, const Matrix& errors, Model& model) {
  const auto is_no_better = [](const Warning& warning) {
    return warning.reason == WarningReason::kNoBetterThanConstant;
  };
  const bool trusted =
      facts.share >= 0.5 && std::ranges::none_of(facts.before.warnings, is_no_better);
  if (errors.rows() < 10) {
    if (trusted) return;
    return model.warnings.push_back(
        {WarningReason::kNoBetterThanConstant,
         "the new rows are too few to show that the model is better than a constant"});
  }
  Vector w = job.responses.weights(std::span(job.data.active));
  w /= w.sum();
  const Vector excess = errors.col(0) - errors.col(1);
  const MeanError mean = MeanOf({1, w.squaredNorm(), w.dot(excess), w.dot(excess.cwiseAbs2())});
  const double constant = w.dot(errors.col(1));
  const double bar = trusted ? 2 * mean.spread : -constant / static_cast<double>(errors.rows());
  if (!(mean.mean > bar)) return;
  const double unit = 1 / job.target_scale / job.target_scale;
  model.warnings.push_back({WarningReason::kNoBetterThanConstant,
                            fmt::format("on the new rows the model is no better than a constant: "
                                        "its error is {:.3g}, and a constant's {:.3g}",
                                        unit * (constant + mean.mean), unit * constant)});
}

// The new rows' sample, and as many of the earlier hashes as a sample of that size has.
std::vector<uint32_t> BlendedHashes(const Job& job, const Model& before, const Model& model) {
  std::vector<uint32_t> hashes =
      HashTrainingRows(model, job.data.inputs, job.data.responses.targets, job.data.active);
  const size_t room =
      std::min(model.summary.rows - hashes.size(), std::max<size_t>(4096, hashes.size()));
  if (room > 0) {
    for (const uint32_t hash : SampleRows(before.row_hashes, room)) hashes.push_back(hash);
  }
  std::ranges::sort(hashes);
  return hashes;
}

// Later rows' intervals keep their stretch, which now starts after the new rows.
void CarryLaterSpread(const TrainingData& data, const std::vector<ResidualQuantiles>& before,
                      std::vector<ResidualQuantiles>& tables) {
  for (size_t k = 0; k < std::min(before.size(), tables.size()); ++k) {
    std::optional<LaterSpread>& later = tables[k].later = before[k].later;
    if (later) AdvanceLastTime(data, *later);
  }
}

}  // namespace

absl::Status AddUpdateRecord(const Job& job, const UpdateFacts& facts, Model& model) {
  const Model& before = facts.before;
  const std::vector<uint32_t>& rows = job.data.active;
  const double kept = (1 - facts.forget) * static_cast<double>(before.summary.rows);
  model.summary.rows = rows.size() + static_cast<size_t>(std::min(std::round(kept), 1e18));
  model.summary.no_inference = {.reason = FaultReason::kModelLacks,
                                .cause = "an update does not see the earlier rows"};
  model.summary.validation = BlendedReport(job, facts, model.summary.lambda);
  const Vector constants = BlendedConstants(job, facts);
  RETURN_IF_ERROR(AddTotals(job, facts, constants, model));
  model.warnings = job.data.warnings;
  WarnIfNoBetter(job, facts, ErrorsBesideConstant(job, facts, constants, model), model);
  if (!model.summary.converged) {
    model.warnings.push_back(
        {WarningReason::kNotConverged,
         fmt::format("the update did not converge: the objective may be {:.1e} of itself above its "
                     "optimum",
                     model.summary.stopping_measure)});
  }
  RETURN_IF_ERROR(model.Check());

  const bool describes = rows.size() >= kRowsThatDescribe || facts.share < 0.5;
  if (!describes) {
    model.residual_quantiles = before.residual_quantiles;
    model.weighted_quantiles = before.weighted_quantiles;
    model.drift_baseline = before.drift_baseline;
  }
  if (!job.classifies() && model.residual_quantiles.empty()) {
    TabulateResiduals(job, {rows, facts.held_scores}, {}, model);
  }
  CarryLaterSpread(job.data, before.residual_quantiles, model.residual_quantiles);
  CarryLaterSpread(job.data, before.weighted_quantiles, model.weighted_quantiles);
  if (!before.largest_rates.empty()) {
    model.largest_rates = LargestRates(job.data);
    for (size_t k = 0; k < model.largest_rates.size(); ++k)
      model.largest_rates[k] = std::max(model.largest_rates[k], before.largest_rates[k]);
  }
  if (!model.drift_baseline) AddDriftBaseline(job.data.inputs, rows, false, model);
  model.row_hashes = BlendedHashes(job, before, model);
  model.term_spreads = before.term_spreads;
  if (!before.summary.terms.empty()) model.summary.terms = RankTerms(model);
  return job.Alive();
}

}  // namespace linserve
