#include "server/codec/model_codec.h"

#include <google/protobuf/util/time_util.h>

#include "core/model/roles.h"
#include "server/codec/fault_codec.h"
#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"
#include "server/codec/statistics_codec.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {
namespace {

using google::protobuf::util::TimeUtil;

void EncodeSchema(const Model& model, v1::Schema* message) {
  EncodeInputs(model.schema, message);
  message->set_inputs_unordered(model.inputs_unordered);
  Fill(model.classes, message->mutable_classes());
  message->set_numeric_classes(model.numeric_classes);
  message->set_has_probabilities(model.HasProbabilities());
  Fill(model.OutputNames(), message->mutable_outputs());
  message->set_feature_count(model.feature_count());
  for (const RoleColumn& column : RolesOf(model.spec)) {
    v1::RoleColumn* entry = message->add_roles();
    entry->set_name(column.name);
    entry->set_role(static_cast<v1::ColumnRole>(column.role));
  }
}

void DecodeSchema(const v1::Schema& message, Model* model) {
  model->schema = DecodeInputs(message);
  model->inputs_unordered = message.inputs_unordered();
  model->classes = ToVector(message.classes());
  model->numeric_classes = message.numeric_classes();
}

void EncodeReport(const ValidationReport& report, v1::ValidationReport* message) {
  message->set_method(static_cast<v1::ValidationMethod>(report.method));
  message->set_folds(report.folds);
  message->set_metric(report.metric);
  for (const Candidate& candidate : report.candidates) {
    v1::Candidate* entry = message->add_candidates();
    entry->set_lambda(candidate.lambda);
    for (const MapSetting& setting : candidate.settings) {
      v1::MapSetting* named = entry->add_settings();
      named->set_name(setting.name);
      named->set_value(setting.value);
      if (setting.name == "degree") entry->add_degrees(setting.value);
      if (setting.name == "gaussians") entry->add_gaussian_counts(setting.value);
    }
    entry->set_training_error(candidate.training_error);
    entry->set_training_spread(candidate.training_spread);
    entry->set_validation_error(candidate.validation_error);
    entry->set_validation_spread(candidate.validation_spread);
    entry->set_chosen(candidate.chosen);
    entry->set_nonzero_count(candidate.nonzero_count);
  }
}

std::vector<MapSetting> DecodeSettings(const v1::Candidate& message) {
  std::vector<MapSetting> settings;
  for (const auto& named : message.settings()) settings.push_back({named.name(), named.value()});
  if (!settings.empty()) return settings;
  // The first release stored only these two.
  for (const uint32_t degree : message.degrees()) settings.push_back({"degree", degree});
  for (const uint32_t count : message.gaussian_counts()) settings.push_back({"gaussians", count});
  return settings;
}

ValidationReport DecodeReport(const v1::ValidationReport& message) {
  ValidationReport report{static_cast<ValidationMethod>(message.method()), message.folds(),
                          message.metric()};
  for (const v1::Candidate& entry : message.candidates()) {
    report.candidates.push_back({.lambda = entry.lambda(),
                                 .settings = DecodeSettings(entry),
                                 .training_error = entry.training_error(),
                                 .training_spread = entry.training_spread(),
                                 .validation_error = entry.validation_error(),
                                 .validation_spread = entry.validation_spread(),
                                 .chosen = entry.chosen(),
                                 .nonzero_count = entry.nonzero_count()});
  }
  return report;
}

void EncodeSummary(const FitSummary& summary, v1::FitSummary* message) {
  message->set_solver(summary.solver);
  message->set_rows(summary.rows);
  message->set_iterations(summary.iterations);
  message->set_passes(summary.passes);
  message->set_objective(summary.objective);
  message->set_stopping_measure(summary.stopping_measure);
  message->set_converged(summary.converged);
  message->set_fit_seconds(summary.fit_seconds);
  message->set_lambda(summary.lambda);
  message->mutable_training_metrics()->insert(summary.training_metrics.begin(),
                                              summary.training_metrics.end());
  if (summary.validation) EncodeReport(*summary.validation, message->mutable_validation());
  for (const TermImportance& term : summary.terms) {
    v1::TermImportance* entry = message->add_terms();
    entry->set_term(term.term);
    entry->set_importance(term.importance);
  }
  message->set_standard_errors(summary.standard_errors);
  message->set_curve_gain(summary.curve_gain);
  message->set_no_inference_reason(Worded(summary.no_inference));
  if (summary.no_inference.reason != FaultReason::kUnspecified) {
    *message->mutable_no_inference() = EncodeFault(summary.no_inference);
  }
  Fill(summary.residual_std_devs, message->mutable_residual_std_devs());
  if (summary.nonzero_count) message->set_nonzero_count(*summary.nonzero_count);
}

FitSummary DecodeSummary(const v1::FitSummary& message) {
  FitSummary summary;
  summary.solver = message.solver();
  summary.rows = message.rows();
  summary.iterations = message.iterations();
  summary.passes = message.passes();
  summary.objective = message.objective();
  summary.stopping_measure = message.stopping_measure();
  summary.converged = message.converged();
  summary.fit_seconds = message.fit_seconds();
  summary.lambda = message.lambda();
  summary.training_metrics.insert(message.training_metrics().begin(),
                                  message.training_metrics().end());
  if (message.has_validation()) summary.validation = DecodeReport(message.validation());
  for (const auto& term : message.terms())
    summary.terms.push_back({term.term(), term.importance()});
  summary.standard_errors = message.standard_errors();
  summary.curve_gain = message.curve_gain();
  summary.no_inference = message.has_no_inference() ? DecodeFault(message.no_inference())
                                                    : Fault{.cause = message.no_inference_reason()};
  summary.residual_std_devs = ToVector(message.residual_std_devs());
  if (message.has_nonzero_count()) summary.nonzero_count = message.nonzero_count();
  return summary;
}

}  // namespace

void EncodeInputs(const Schema& inputs, v1::Schema* message) {
  for (const InputColumn& input : inputs) {
    v1::InputColumn* column = message->add_inputs();
    column->set_name(input.name);
    column->set_type(static_cast<v1::ColumnType>(input.type));
    column->set_width(input.width);
    column->set_sparse(input.sparse);
    column->set_level_count(input.level_count);
    column->set_numeric_levels(input.numeric_levels);
    column->set_zoning(static_cast<v1::Zoning>(input.zoning));
    if (input.zone) column->set_time_zone(input.zone->name);
    if (input.range)
      Fill(std::vector{input.range->least, input.range->most}, column->mutable_range());
  }
}

Schema DecodeInputs(const v1::Schema& message) {
  Schema inputs;
  for (const v1::InputColumn& column : message.inputs()) {
    inputs.push_back({.name = column.name(),
                      .type = static_cast<ColumnType>(column.type()),
                      .width = column.width(),
                      .sparse = column.sparse(),
                      .level_count = column.level_count(),
                      .numeric_levels = column.numeric_levels(),
                      .zoning = static_cast<Zoning>(column.zoning())});
    if (column.range_size() == 2)
      inputs.back().range = NumberRange{column.range(0), column.range(1)};
  }
  return inputs;
}

void EncodeModelInfo(const Model& model, const Provenance& provenance, v1::ModelInfo* info) {
  EncodeTime(provenance.create_micros, info->mutable_create_time());
  EncodeSpec(model.spec, info->mutable_spec());
  EncodeSchema(model, info->mutable_schema());
  EncodeSummary(model.summary, info->mutable_summary());
  info->mutable_summary()->set_has_path(!model.path.empty());
  info->mutable_summary()->set_has_drift_baseline(model.drift_baseline.has_value());
  EncodeWarnings(model.warnings, info->mutable_warnings());
  info->mutable_tags()->insert(provenance.tags.begin(), provenance.tags.end());
  info->set_data_fingerprint(provenance.data_fingerprint);
  if (provenance.given_spec) *info->mutable_given_spec() = *provenance.given_spec;
  info->set_like(provenance.like);
  info->set_updated_from(provenance.updated_from);
  info->set_forget(provenance.forget);
  Fill(provenance.trained_on_log, info->mutable_trained_on_log());
}

absl::Status DecodeModelInfo(const v1::ModelInfo& info, Model* model, Provenance* provenance) {
  const google::protobuf::Timestamp& time = info.create_time();
  if (time.seconds() < 0 || time.seconds() > TimeUtil::kTimestampMaxSeconds || time.nanos() < 0 ||
      time.nanos() > 999'999'999) {
    return InvalidArgument("create_time is out of range");
  }
  ASSIGN_OR_RETURN(model->spec, DecodeSpec(info.spec()));
  DecodeSchema(info.schema(), model);
  model->summary = DecodeSummary(info.summary());
  model->warnings = DecodeWarnings(info.warnings());
  provenance->create_micros = TimeUtil::TimestampToMicroseconds(time);
  provenance->tags.insert(info.tags().begin(), info.tags().end());
  provenance->data_fingerprint = info.data_fingerprint();
  if (info.has_given_spec()) provenance->given_spec = info.given_spec();
  provenance->like = info.like();
  provenance->updated_from = info.updated_from();
  provenance->forget = info.forget();
  provenance->trained_on_log = ToVector(info.trained_on_log());
  return absl::OkStatus();
}

void EncodeCoefficient(const Coefficient& coefficient, v1::Coefficient* message) {
  message->set_output(coefficient.output);
  message->set_feature(coefficient.feature);
  message->set_value(coefficient.value);
  message->set_effect(coefficient.effect);
  if (coefficient.inference) EncodeInference(*coefficient.inference, message->mutable_inference());
}

void EncodeTime(int64_t micros, google::protobuf::Timestamp* message) {
  *message = TimeUtil::MicrosecondsToTimestamp(micros);
}

}  // namespace linserve::server
