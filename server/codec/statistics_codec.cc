#include "server/codec/statistics_codec.h"

#include <cmath>
#include <optional>

#include "server/codec/drift_codec.h"

namespace linserve::server {
namespace {

// Infinite degrees of freedom are left unset.
void CopyDegreesOfFreedom(FieldCopy copy, const char* name, double& degrees) {
  std::optional<double> finite;
  if (!copy.reads() && std::isfinite(degrees)) finite = degrees;
  copy(name, finite);
  if (copy.reads()) degrees = finite.value_or(HUGE_VAL);
}

}  // namespace

void CopyFields(FieldCopy copy, Inference& own) {
  LINSERVE_COPY(own.estimate, own.reference, own.std_error, own.statistic, own.p_value, own.lower,
                own.upper);
  CopyDegreesOfFreedom(copy, "degrees_of_freedom", own.degrees_of_freedom);
}

void CopyFields(FieldCopy copy, JointTest& own) {
  LINSERVE_COPY(own.output, own.column, own.statistic, own.degrees_of_freedom, own.p_value);
  CopyDegreesOfFreedom(copy, "denominator_degrees_of_freedom", own.denominator_degrees_of_freedom);
}

void CopyFields(FieldCopy copy, FitStatistics& own) {
  LINSERVE_COPY(own.output, own.observations, own.log_likelihood, own.deviance, own.dispersion,
                own.aic, own.adjusted_r2);
}

void CopyFields(FieldCopy copy, Uncertainty& own) {
  LINSERVE_COPY(own.degrees_of_freedom, own.estimates, own.std_errors, own.own_degrees_of_freedom,
                own.references, own.interval_factor, own.joint_tests, own.statistics);
  // A test of format 2 has the fit's degrees of freedom.
  for (JointTest& test : own.joint_tests) {
    if (copy.reads() && std::isinf(test.denominator_degrees_of_freedom))
      test.denominator_degrees_of_freedom = own.degrees_of_freedom;
  }
}

void CopyFields(FieldCopy copy, SpreadTerm& own) {
  LINSERVE_COPY(own.column, own.points, own.factors);
  std::vector<std::string> levels = own.levels.entries();
  copy("levels", levels);
  if (copy.reads()) own.levels = Vocabulary(std::move(levels));
}

void CopyFields(FieldCopy copy, LaterSpread& own) {
  LINSERVE_COPY(own.column, own.last_time, own.horizon, own.scale);
}

void CopyFields(FieldCopy copy, ResidualQuantiles& own) {
  LINSERVE_COPY(own.predictions, own.quantiles, own.spread, own.later, own.precision);
}

void CopyFields(FieldCopy copy, LevelTotals& own) {
  LINSERVE_COPY(own.column, own.first_feature, own.exposures, own.claims, own.errors);
}

void CopyFields(FieldCopy copy, PathStep& own) {
  LINSERVE_COPY(own.lambda, own.positions, own.values);
}

void CopyFields(FieldCopy copy, Calibration& own) { LINSERVE_COPY(own.slope, own.shift); }

void CopyFields(FieldCopy copy, Model& own) {
  LINSERVE_COPY(own.intercepts, own.baseline, own.calibration, own.smearing, own.residual_quantiles,
                own.weighted_quantiles, own.largest_rates, own.term_spreads, own.level_totals,
                own.path, own.uncertainty, own.drift_baseline);
}

void CopyFields(FieldCopy copy, Estimate& own) {
  LINSERVE_COPY(own.output, own.feature, own.note, own.untested, own.inference);
}

void CopyFields(FieldCopy copy, Rating& own) {
  LINSERVE_COPY(own.column, own.level, own.relativity, own.lower, own.upper, own.exposure,
                own.claims, own.further_levels, own.points, own.reading);
}

void CopyFields(FieldCopy copy, PathCoefficient& own) {
  LINSERVE_COPY(own.lambda, own.output, own.feature, own.coefficient, own.effect);
}

void CopyFields(FieldCopy copy, Coefficient& own) {
  LINSERVE_COPY(own.output, own.feature, own.value, own.effect, own.inference);
}

void CopyFields(FieldCopy copy, EffectAxis& own) {
  LINSERVE_COPY(own.name, own.time_zone, own.labels, own.knots);
}

void CopyFields(FieldCopy copy, Effect& own) {
  LINSERVE_COPY(own.term, own.axes, own.values, own.errors, own.shares, own.deviations,
                own.importance);
}

void EncodeEstimate(const Estimate& estimate, bool ratios, v1::Estimate* message) {
  FieldCopy::Encode(estimate, message);
  if (!estimate.inference) return;
  const Inference& inference = *estimate.inference;
  if (!ratios || !std::isfinite(std::exp(inference.upper))) return;
  message->set_ratio(std::exp(inference.estimate));
  message->set_ratio_lower(std::exp(inference.lower));
  message->set_ratio_upper(std::exp(inference.upper));
}

void EncodeFitTests(const Uncertainty& uncertainty, v1::GetInferenceResponse* message) {
  for (const JointTest& test : uncertainty.joint_tests)
    FieldCopy::Encode(test, message->add_joint_tests());
  for (const FitStatistics& fit : uncertainty.statistics)
    FieldCopy::Encode(fit, message->add_statistics());
  if (std::isfinite(uncertainty.degrees_of_freedom))
    message->set_degrees_of_freedom(uncertainty.degrees_of_freedom);
}

}  // namespace linserve::server
