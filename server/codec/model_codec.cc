#include "server/codec/model_codec.h"

#include <google/protobuf/util/time_util.h>

#include "core/model/roles.h"
#include "server/codec/fault_codec.h"
#include "server/codec/field_copy.h"
#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"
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

}  // namespace

void CopyFields(FieldCopy copy, MapSetting& own) { LINSERVE_COPY(own.name, own.value); }

void CopyFields(FieldCopy copy, TermImportance& own) { LINSERVE_COPY(own.term, own.importance); }

void CopyFields(FieldCopy copy, Candidate& own) {
  LINSERVE_COPY(own.lambda, own.settings, own.training_error, own.training_spread,
                own.validation_error, own.validation_spread, own.chosen, own.nonzero_count);
  if (!copy.reads() || !own.settings.empty()) return;
  // Format 1 stores only these two settings.
  for (const auto& [field, name] :
       {std::pair("degrees", "degree"), std::pair("gaussian_counts", "gaussians")}) {
    std::vector<uint32_t> values;
    copy(field, values);
    for (const uint32_t value : values) own.settings.push_back({name, value});
  }
}

void CopyFields(FieldCopy copy, ValidationReport& own) {
  LINSERVE_COPY(own.method, own.folds, own.metric, own.candidates);
}

void CopyFields(FieldCopy copy, FitSummary& own) {
  LINSERVE_COPY(own.solver, own.rows, own.iterations, own.passes, own.objective,
                own.stopping_measure, own.converged, own.fit_seconds, own.lambda,
                own.training_metrics, own.validation, own.terms, own.standard_errors,
                own.curve_gain, own.residual_std_devs, own.nonzero_count);
}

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
  FieldCopy::Encode(model.summary, info->mutable_summary());
  if (!model.summary.no_inference.cause.empty())
    *info->mutable_summary()->mutable_no_inference() = EncodeFault(model.summary.no_inference);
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
  Fill(provenance.edits, info->mutable_edits());
  Fill(provenance.combined_from, info->mutable_combined_from());
}

absl::Status DecodeModelInfo(const v1::ModelInfo& info, Model* model, Provenance* provenance) {
  const google::protobuf::Timestamp& time = info.create_time();
  if (time.seconds() < 0 || time.seconds() > TimeUtil::kTimestampMaxSeconds || time.nanos() < 0 ||
      time.nanos() > 999'999'999) {
    return InvalidArgument("create_time is out of range");
  }
  ASSIGN_OR_RETURN(model->spec, DecodeSpec(info.spec()));
  DecodeSchema(info.schema(), model);
  const v1::FitSummary& summary = info.summary();
  model->summary = FieldCopy::Decode<FitSummary>(summary);
  model->summary.no_inference = summary.has_no_inference()
                                    ? DecodeFault(summary.no_inference())
                                    : Fault{.cause = summary.no_inference_reason()};
  model->warnings = DecodeWarnings(info.warnings());
  provenance->create_micros = TimeUtil::TimestampToMicroseconds(time);
  provenance->tags.insert(info.tags().begin(), info.tags().end());
  provenance->data_fingerprint = info.data_fingerprint();
  if (info.has_given_spec()) provenance->given_spec = info.given_spec();
  provenance->like = info.like();
  provenance->updated_from = info.updated_from();
  provenance->forget = info.forget();
  provenance->trained_on_log = ToVector(info.trained_on_log());
  provenance->edits = ToVector(info.edits());
  provenance->combined_from = ToVector(info.combined_from());
  return absl::OkStatus();
}

void EncodeTime(int64_t micros, google::protobuf::Timestamp* message) {
  *message = TimeUtil::MicrosecondsToTimestamp(micros);
}

}  // namespace linserve::server
