#include "server/codec/evaluation_codec.h"

#include "server/codec/fault_codec.h"
#include "server/codec/field_copy.h"
#include "server/codec/spec_codec.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {

void CopyFields(FieldCopy copy, PredictionTenth& own) {
  LINSERVE_COPY(own.exposure, own.actual, own.expected);
}

void CopyFields(FieldCopy copy, RegressionMetrics& own) {
  LINSERVE_COPY(own.target, own.mse, own.rmse, own.mae, own.r2, own.deviance,
                own.deviance_explained, own.mean_bias, own.gini, own.interval_coverage,
                own.interval_width, own.tenths);
}

void CopyFields(FieldCopy copy, Curve& own) {
  LINSERVE_COPY(own.thresholds, own.true_positive_rates, own.false_positive_rates, own.precisions);
}

void CopyFields(FieldCopy copy, ClassMetrics& own) {
  LINSERVE_COPY(own.label, own.support, own.precision, own.recall, own.f1, own.false_positive_rate,
                own.roc_auc, own.pr_auc, own.curve);
}

void CopyFields(FieldCopy copy, ConfusionCell& own) {
  LINSERVE_COPY(own.actual, own.predicted, own.count);
}

void CopyFields(FieldCopy copy, CalibrationBin& own) {
  LINSERVE_COPY(own.predicted, own.observed, own.count);
}

void CopyFields(FieldCopy copy, ClassificationMetrics& own) {
  LINSERVE_COPY(own.accuracy, own.top_k_accuracy, own.coverage, own.covered_accuracy,
                own.zero_one_error, own.log_loss, own.brier_score, own.expected_cost, own.macro_f1,
                own.roc_auc, own.pr_auc, own.share_cross_entropy, own.share_kl_divergence,
                own.classes, own.confusion, own.calibration);
}

void CopyFields(FieldCopy copy, MetricInterval& own) {
  LINSERVE_COPY(own.metric, own.subject, own.lower, own.upper);
}

void CopyFields(FieldCopy copy, UndefinedMetric& own) {
  LINSERVE_COPY(own.metric, own.subject);
  std::string reason = Worded(own.reason);
  copy("reason", reason);
  v1::Fault fault = EncodeFault(own.reason);
  if (!own.reason.remedies.empty()) copy("fault", fault);
}

void CopyFields(FieldCopy copy, Evaluation& own) {
  LINSERVE_COPY(own.rows, own.interval_level, own.mean_loss, own.regression, own.classification,
                own.undefined, own.intervals);
}

void CopyFields(FieldCopy copy, Balance& own) {
  LINSERVE_COPY(own.subject, own.actual, own.expected, own.actual_over_expected, own.lower,
                own.upper, own.positive_rate, own.false_positive_rate, own.false_negative_rate,
                own.positive_rate_ratio, own.false_positive_rate_ratio,
                own.false_negative_rate_ratio);
}

void CopyFields(FieldCopy copy, Segment& own) {
  LINSERVE_COPY(own.value, own.missing, own.evaluation, own.balances);
}

void CopyFields(FieldCopy copy, SegmentGap& own) {
  LINSERVE_COPY(own.metric, own.label, own.gap, own.lowest, own.highest);
}

void CopyFields(FieldCopy copy, EvaluationResult& own) {
  LINSERVE_COPY(own.evaluation, own.baseline, own.segments, own.gaps);
}

absl::StatusOr<WeightMeaning> DecodeWeightMeaning(v1::WeightMeaning meaning) {
  if (v1::WeightMeaning_IsValid(meaning)) return static_cast<WeightMeaning>(meaning);
  return InvalidArgument("weights_are has the unknown value {}", static_cast<int>(meaning));
}

absl::StatusOr<EvaluateOptions> DecodeEvaluateOptions(const v1::EvaluateRequest& request) {
  EvaluateOptions options;
  if (request.has_decision()) options.decision = DecodeDecision(request.decision());
  options.top_k = request.top_k();
  if (request.has_abstain_below()) options.abstain_below = request.abstain_below();
  options.curves = request.curves();
  if (request.has_interval_level()) options.interval_level = request.interval_level();
  options.by = request.by();
  options.bands = request.bands();
  ASSIGN_OR_RETURN(options.sampling, DecodeSampling(request));
  return options;
}

void EncodeEvaluationResult(const EvaluationResult& result, v1::EvaluateResponse* message) {
  FieldCopy::Encode(result, message);
  EncodeWarnings(result.warnings, message->mutable_warnings());
}

}  // namespace linserve::server
