#include "server/codec/pass_codec.h"

#include <algorithm>

#include "linserve/pass/v1/pass.pb.h"
#include "server/codec/feature_codec.h"
#include "server/codec/model_codec.h"
#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"
#include "server/codec/table_builder.h"
#include "server/codec/table_codec.h"
#include "server/codec/warning_codec.h"
#include "server/codec/zone_codec.h"

namespace linserve::server {
namespace {

namespace wire = pass::v1;

void EncodeTally(const Tally& tally, wire::Tally* message) {
  for (const auto& [text, amount] : tally) {
    message->add_strings(text);
    message->add_amounts(amount);
  }
}

// A string without an amount gets zero, which is not sound.
Tally DecodeTally(const wire::Tally& message) {
  Tally tally;
  tally.reserve(message.strings_size());
  for (int i = 0; i < message.strings_size(); ++i) {
    tally.emplace_back(message.strings(i), i < message.amounts_size() ? message.amounts(i) : 0);
  }
  return tally;
}

void EncodeSurvey(const Survey& survey, wire::Survey* message) {
  message->set_checksum(survey.checksum);
  message->set_bytes(survey.bytes);
  message->set_active_rows(survey.active_rows);
  message->set_rows_without_target(survey.rows_without_target);
  message->set_rows_without_exposure(survey.rows_without_exposure);
  for (const ColumnSurvey& column : survey.columns) {
    wire::ColumnSurvey* entry = message->add_columns();
    entry->set_name(column.name);
    entry->set_kind(static_cast<uint32_t>(column.kind));
    entry->set_width(column.width);
    entry->set_cells(column.cells);
    entry->set_zoning(static_cast<uint32_t>(column.zoning));
    entry->set_zone_name(column.zone_name);
    entry->set_least(column.range.least);
    entry->set_most(column.range.most);
    EncodeTally(column.counts, entry->mutable_counts());
    EncodeTally(column.weights, entry->mutable_weights());
  }
}

Survey DecodeSurvey(const wire::Survey& message) {
  Survey survey{.checksum = message.checksum(),
                .active_rows = message.active_rows(),
                .rows_without_target = message.rows_without_target(),
                .rows_without_exposure = message.rows_without_exposure(),
                .bytes = message.bytes()};
  for (const wire::ColumnSurvey& entry : message.columns()) {
    survey.columns.push_back({entry.name(),
                              static_cast<CellKind>(entry.kind()),
                              entry.width(),
                              entry.cells(),
                              DecodeTally(entry.counts()),
                              DecodeTally(entry.weights()),
                              static_cast<Zoning>(entry.zoning()),
                              entry.zone_name(),
                              {entry.least(), entry.most()}});
  }
  return survey;
}

void EncodeTableSummary(const TableSummary& summary, wire::TableSummary* message) {
  message->set_weight(summary.weight);
  for (const ColumnSummary& column : summary.columns) {
    wire::ColumnSummary* entry = message->add_columns();
    Fill(column.means, entry->mutable_means());
    Fill(column.weights, entry->mutable_weights());
    entry->set_least(column.least);
    entry->set_most(column.most);
    entry->set_phases(column.phases);
    entry->set_has_missing(column.has_missing);
    for (const Tally& tally : column.tallies) EncodeTally(tally, entry->add_tallies());
    if (column.quantiles.values.empty()) continue;
    wire::QuantileSketch* sketch = entry->mutable_quantiles();
    sketch->set_shift(column.quantiles.shift);
    Fill(column.quantiles.values, sketch->mutable_values());
    Fill(column.quantiles.weights, sketch->mutable_weights());
    sketch->set_most(column.quantiles.most);
  }
}

TableSummary DecodeTableSummary(const wire::TableSummary& message) {
  TableSummary summary{message.weight()};
  for (const wire::ColumnSummary& entry : message.columns()) {
    summary.columns.push_back({ToVector(entry.means()), ToVector(entry.weights()), entry.least(),
                               entry.most(), entry.phases(), entry.has_missing()});
    for (const wire::Tally& tally : entry.tallies()) {
      summary.columns.back().tallies.push_back(DecodeTally(tally));
    }
    const wire::QuantileSketch& sketch = entry.quantiles();
    summary.columns.back().quantiles = {sketch.shift(), ToVector(sketch.values()),
                                        ToVector(sketch.weights()), sketch.most()};
  }
  return summary;
}

// Tables that own their cells. A kSample pass has at most one. Otherwise a new one starts wherever
// a column changes its form, as from dense vectors to sparse ones.
absl::StatusOr<std::vector<Table>> DecodeSample(const wire::Sum& message, const Pass& pass,
                                                size_t message_bytes) {
  TableBuilder builder([&](size_t bytes) {
    return bytes <= 128 * message_bytes ? absl::OkStatus()
                                        : InvalidArgument("the sum is damaged: its rows differ");
  });
  std::vector<Table> tables;
  const auto finish = [&]() -> absl::Status {
    if (builder.rows() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(tables.emplace_back(), builder.Finish());
    return absl::OkStatus();
  };
  for (const v1::Table& part : message.sample()) {
    ASSIGN_OR_RETURN(const Table table,
                     DecodeTable(part, {.columns = SIZE_MAX, .cell_bytes = SIZE_MAX}));
    if (pass.kind != PassKind::kSample && !builder.Matches(table)) RETURN_IF_ERROR(finish());
    RETURN_IF_ERROR(builder.Append(table));
  }
  RETURN_IF_ERROR(finish());
  return tables;
}

// Levels, terms and labels go into the model and into replies, whose strings must be UTF-8.
bool HoldsOnlyText(const PassSum& sum) {
  const auto is_text = [](const Tally& tally) {
    return std::ranges::all_of(tally, [](const auto& entry) { return IsUtf8(entry.first); });
  };
  return std::ranges::all_of(sum.survey.columns, is_text, &ColumnSurvey::weights) &&
         std::ranges::all_of(sum.summary.columns, [&](const ColumnSummary& column) {
           return std::ranges::all_of(column.tallies, is_text);
         });
}

}  // namespace

std::string EncodePass(const Pass& pass) {
  wire::Pass message;
  message.set_release(LINSERVE_VERSION);
  message.set_kind(static_cast<uint32_t>(pass.kind));
  EncodeSpec(pass.spec, message.mutable_spec());
  EncodeInputs(pass.schema, message.mutable_schema());
  EncodeZones(pass.schema, message.mutable_time_zones());
  Fill(pass.classes, message.mutable_schema()->mutable_classes());
  message.mutable_schema()->set_numeric_classes(pass.numeric_classes);
  message.set_target_scale(pass.target_scale);
  message.set_held_from(pass.held_from);
  message.set_held_to(pass.held_to);
  message.set_sample_share(pass.sample_share);
  EncodeFeatures(pass.features, message.mutable_features());
  Fill(pass.centers, message.mutable_centers());
  Fill(pass.scales, message.mutable_scales());
  message.set_total_weight(pass.total_weight);
  Fill(pass.coefficients, message.mutable_weights());
  Fill(pass.direction, message.mutable_direction());
  message.set_fit(pass.fit);
  message.set_output(pass.output);
  message.set_hessian(static_cast<uint32_t>(pass.hessian));
  message.set_with_targets(pass.with_targets);
  Fill(pass.unseen_classes, message.mutable_unseen_classes());
  return message.SerializeAsString();
}

absl::StatusOr<Pass> DecodePass(std::string_view bytes, const Limits& limits) {
  wire::Pass message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return InvalidArgument("the pass is damaged: send the bytes as TrainDistributed gave them");
  }
  if (message.release() != LINSERVE_VERSION) {
    return absl::FailedPreconditionError(
        fmt::format("the pass comes from linserve '{}', and this worker runs {}; use one release",
                    message.release(), LINSERVE_VERSION));
  }
  Pass pass{.kind = static_cast<PassKind>(message.kind()),
            .schema = DecodeInputs(message.schema()),
            .classes = ToVector(message.schema().classes()),
            .numeric_classes = message.schema().numeric_classes(),
            .target_scale = message.target_scale(),
            .held_from = message.held_from(),
            .held_to = message.held_to(),
            .sample_share = message.sample_share(),
            .centers = ToVector(message.centers()),
            .scales = ToVector(message.scales()),
            .total_weight = message.total_weight(),
            .coefficients = ToVector(message.weights()),
            .direction = ToVector(message.direction()),
            .fit = message.fit(),
            .output = message.output(),
            .hessian = static_cast<HessianPart>(message.hessian()),
            .with_targets = message.with_targets(),
            .unseen_classes = ToVector(message.unseen_classes())};
  RETURN_IF_ERROR(DecodeZones(message.time_zones(), message.schema(), &pass.schema));
  ASSIGN_OR_RETURN(pass.spec, DecodeSpec(message.spec()));
  if (!pass.untyped() && pass.kind != PassKind::kSummary) {
    ASSIGN_OR_RETURN(pass.features, DecodeFeatures(message.features(), pass.schema));
  }
  RETURN_IF_ERROR(CheckPass(pass, limits));
  return pass;
}

std::string EncodeSum(const PassSum& sum, std::string_view pass_digest) {
  wire::Sum message;
  message.set_pass_digest(std::string(pass_digest));
  message.set_rows(sum.rows);
  EncodeSurvey(sum.survey, message.mutable_survey());
  EncodeTableSummary(sum.summary, message.mutable_summary());
  Fill(sum.numbers, message.mutable_numbers());
  for (const Table& table : sum.sample) EncodeTable(table, message.add_sample());
  return message.SerializeAsString();
}

absl::StatusOr<PassSum> DecodeSum(std::string_view bytes, const Pass& pass,
                                  std::string_view pass_digest) {
  wire::Sum message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return InvalidArgument("the sum is damaged: send the bytes as ComputePass gave them");
  }
  if (message.pass_digest() != pass_digest) {
    return InvalidArgument("the sum belongs to another pass");
  }
  PassSum sum{message.rows(), DecodeSurvey(message.survey()), DecodeTableSummary(message.summary()),
              ToVector(message.numbers())};
  ASSIGN_OR_RETURN(sum.sample, DecodeSample(message, pass, bytes.size()));
  RETURN_IF_ERROR(CheckSum(pass, sum));
  if (!HoldsOnlyText(sum)) return InvalidArgument("the sum is damaged: a level is not UTF-8");
  return sum;
}

}  // namespace linserve::server
