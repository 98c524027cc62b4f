#include "server/codec/evaluation_codec.h"

#include "server/codec/fault_codec.h"
#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {
namespace {

void EncodeRegression(const RegressionMetrics& metrics, v1::RegressionMetrics* message) {
  message->set_target(metrics.target);
  if (metrics.mse) message->set_mse(*metrics.mse);
  if (metrics.rmse) message->set_rmse(*metrics.rmse);
  if (metrics.mae) message->set_mae(*metrics.mae);
  if (metrics.r2) message->set_r2(*metrics.r2);
  if (metrics.deviance) message->set_deviance(*metrics.deviance);
  if (metrics.deviance_explained) message->set_deviance_explained(*metrics.deviance_explained);
  if (metrics.mean_bias) message->set_mean_bias(*metrics.mean_bias);
  if (metrics.gini) message->set_gini(*metrics.gini);
  if (metrics.interval_coverage) message->set_interval_coverage(*metrics.interval_coverage);
  if (metrics.interval_width) message->set_interval_width(*metrics.interval_width);
  for (const PredictionTenth& tenth : metrics.tenths) {
    v1::PredictionTenth* entry = message->add_tenths();
    entry->set_exposure(tenth.exposure);
    entry->set_actual(tenth.actual);
    entry->set_expected(tenth.expected);
  }
}

void EncodeClass(const ClassMetrics& metrics, v1::ClassMetrics* message) {
  message->set_label(metrics.label);
  message->set_support(metrics.support);
  if (metrics.precision) message->set_precision(*metrics.precision);
  if (metrics.recall) message->set_recall(*metrics.recall);
  if (metrics.f1) message->set_f1(*metrics.f1);
  if (metrics.false_positive_rate) message->set_false_positive_rate(*metrics.false_positive_rate);
  if (metrics.roc_auc) message->set_roc_auc(*metrics.roc_auc);
  if (metrics.pr_auc) message->set_pr_auc(*metrics.pr_auc);
  if (!metrics.curve) return;
  v1::Curve* curve = message->mutable_curve();
  Fill(metrics.curve->thresholds, curve->mutable_thresholds());
  Fill(metrics.curve->true_positive_rates, curve->mutable_true_positive_rates());
  Fill(metrics.curve->false_positive_rates, curve->mutable_false_positive_rates());
  Fill(metrics.curve->precisions, curve->mutable_precisions());
}

void EncodeClassification(const ClassificationMetrics& metrics,
                          v1::ClassificationMetrics* message) {
  if (metrics.accuracy) message->set_accuracy(*metrics.accuracy);
  if (metrics.top_k_accuracy) message->set_top_k_accuracy(*metrics.top_k_accuracy);
  if (metrics.coverage) message->set_coverage(*metrics.coverage);
  if (metrics.covered_accuracy) message->set_covered_accuracy(*metrics.covered_accuracy);
  if (metrics.zero_one_error) message->set_zero_one_error(*metrics.zero_one_error);
  if (metrics.log_loss) message->set_log_loss(*metrics.log_loss);
  if (metrics.brier_score) message->set_brier_score(*metrics.brier_score);
  if (metrics.expected_cost) message->set_expected_cost(*metrics.expected_cost);
  if (metrics.macro_f1) message->set_macro_f1(*metrics.macro_f1);
  if (metrics.roc_auc) message->set_roc_auc(*metrics.roc_auc);
  if (metrics.pr_auc) message->set_pr_auc(*metrics.pr_auc);
  if (metrics.share_cross_entropy) message->set_share_cross_entropy(*metrics.share_cross_entropy);
  if (metrics.share_kl_divergence) message->set_share_kl_divergence(*metrics.share_kl_divergence);
  for (const ClassMetrics& entry : metrics.classes) EncodeClass(entry, message->add_classes());
  for (const ConfusionCell& cell : metrics.confusion) {
    v1::ConfusionCell* entry = message->add_confusion();
    entry->set_actual(cell.actual);
    entry->set_predicted(cell.predicted);
    entry->set_count(cell.count);
  }
  for (const CalibrationBin& bin : metrics.calibration) {
    v1::CalibrationBin* entry = message->add_calibration();
    entry->set_predicted(bin.predicted);
    entry->set_observed(bin.observed);
    entry->set_count(bin.count);
  }
}

void EncodeEvaluation(const Evaluation& evaluation, v1::Evaluation* message) {
  message->set_rows(evaluation.rows);
  message->set_interval_level(evaluation.interval_level);
  if (evaluation.mean_loss) message->set_mean_loss(*evaluation.mean_loss);
  for (const RegressionMetrics& metrics : evaluation.regression) {
    EncodeRegression(metrics, message->add_regression());
  }
  if (evaluation.classification) {
    EncodeClassification(*evaluation.classification, message->mutable_classification());
  }
  for (const UndefinedMetric& undefined : evaluation.undefined) {
    v1::UndefinedMetric* entry = message->add_undefined();
    entry->set_metric(undefined.metric);
    entry->set_subject(undefined.subject);
    entry->set_reason(Worded(undefined.reason));
    if (!undefined.reason.remedies.empty()) *entry->mutable_fault() = EncodeFault(undefined.reason);
  }
  for (const MetricInterval& interval : evaluation.intervals) {
    v1::MetricInterval* entry = message->add_intervals();
    entry->set_metric(interval.metric);
    entry->set_subject(interval.subject);
    entry->set_lower(interval.lower);
    entry->set_upper(interval.upper);
  }
}

}  // namespace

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
  ASSIGN_OR_RETURN(options.sampling, DecodeSampling(request));
  return options;
}

void EncodeEvaluationResult(const EvaluationResult& result, v1::EvaluateResponse* message) {
  EncodeEvaluation(result.evaluation, message->mutable_evaluation());
  EncodeEvaluation(result.baseline, message->mutable_baseline());
  EncodeWarnings(result.warnings, message->mutable_warnings());
  for (const Segment& segment : result.segments) {
    v1::Segment* entry = message->add_segments();
    entry->set_value(segment.value);
    entry->set_missing(segment.missing);
    EncodeEvaluation(segment.evaluation, entry->mutable_evaluation());
  }
  for (const SegmentGap& gap : result.gaps) {
    v1::SegmentGap* entry = message->add_gaps();
    entry->set_metric(gap.metric);
    entry->set_label(gap.label);
    entry->set_gap(gap.gap);
    entry->set_lowest(gap.lowest);
    entry->set_highest(gap.highest);
  }
}

}  // namespace linserve::server
