#include "server/codec/drift_codec.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "core/drift/counter.h"
#include "core/features/feature_map.h"
#include "server/codec/repeated.h"

namespace linserve::server {
namespace {

void EncodeColumnBaseline(const ColumnBaseline& column, storage::v1::ColumnBaseline* message) {
  Fill(column.edges, message->mutable_edges());
  Fill(column.levels, message->mutable_levels());
  std::vector<uint32_t> counts = column.counts;
  if (column.rest_bins > 1) {
    const auto rest = counts.begin() + std::ssize(column.levels);
    message->mutable_rest_counts()->Add(rest, counts.end() - 1);
    *rest = std::accumulate(rest, counts.end() - 1, 0U);
    counts.erase(rest + 1, counts.end() - 1);
  }
  Fill(counts, message->mutable_counts());
  message->set_least(column.least);
  message->set_most(column.most);
  message->set_usual_novel(column.usual_novel);
  Fill(column.deviations, message->mutable_deviations());
}

ColumnBaseline DecodeColumnBaseline(const storage::v1::ColumnBaseline& message) {
  ColumnBaseline column{.edges = ToVector(message.edges()),
                        .levels = ToVector(message.levels()),
                        .counts = ToVector(message.counts()),
                        .least = message.least(),
                        .most = message.most(),
                        .usual_novel = message.usual_novel(),
                        .deviations = ToVector(message.deviations())};
  if (const auto& rest = message.rest_counts(); !rest.empty() && column.counts.size() >= 2) {
    column.rest_bins = rest.size();
    column.counts.insert(column.counts.erase(column.counts.end() - 2), rest.begin(), rest.end());
  }
  return column;
}

void EncodeDriftBins(const std::vector<DriftBin>& bins,
                     google::protobuf::RepeatedPtrField<v1::DriftBin>* field) {
  for (const DriftBin& bin : bins) {
    v1::DriftBin* entry = field->Add();
    entry->set_label(bin.label);
    entry->set_baseline_share(bin.baseline_share);
    entry->set_share(bin.share);
  }
}

}  // namespace

void EncodeDriftBaseline(const DriftBaseline& baseline, storage::v1::DriftBaseline* message) {
  message->set_rows(baseline.rows);
  for (const ColumnBaseline& column : baseline.columns) {
    EncodeColumnBaseline(column, message->add_columns());
  }
  EncodeColumnBaseline(baseline.prediction, message->mutable_prediction());
  Fill(baseline.contributions, message->mutable_contributions());
  Fill(baseline.score_deviations, message->mutable_score_deviations());
  if (baseline.confidence) message->set_confidence(*baseline.confidence);
  message->set_round_edges(baseline.round_edges);
}

DriftBaseline DecodeDriftBaseline(const storage::v1::DriftBaseline& message) {
  DriftBaseline baseline{.rows = message.rows(),
                         .prediction = DecodeColumnBaseline(message.prediction()),
                         .contributions = ToVector(message.contributions()),
                         .score_deviations = ToVector(message.score_deviations()),
                         .round_edges = message.round_edges()};
  for (const storage::v1::ColumnBaseline& column : message.columns()) {
    baseline.columns.push_back(DecodeColumnBaseline(column));
  }
  if (message.has_confidence()) baseline.confidence = message.confidence();
  return baseline;
}

std::string EncodeDriftCounts(const DriftCounts& counts) {
  storage::v1::DriftCounts message;
  message.set_rows(counts.rows);
  Fill(counts.sums, message.mutable_sums());
  message.set_uncounted_rows(counts.uncounted_rows);
  return message.SerializeAsString();
}

std::optional<DriftCounts> DecodeDriftCounts(std::string_view bytes, const Model& model) {
  storage::v1::DriftCounts message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  DriftCounts counts{message.rows(), ToVector(message.sums()), message.uncounted_rows()};
  if (counts.sums.empty() && counts.rows == 0) return counts;
  const DriftLayout& layout = DriftLayout::Of(model);
  if (counts.sums.size() != layout.size || !AllFinite(counts.sums) ||
      std::ranges::min(std::span(counts.sums).first(layout.contributions)) < 0 ||
      counts.sums[DriftLayout::kSquaredWeight] < counts.sums[DriftLayout::kWeight]) {
    return std::nullopt;
  }
  return counts;
}

void EncodeDrift(const Model& model, const Drift& drift, v1::Drift* message) {
  const DriftBaseline& baseline = *model.drift_baseline;
  const std::vector<std::string> outputs = model.OutputNames();
  message->set_drifted(drift.drifted_columns > 0);
  message->set_rows(drift.rows);
  message->set_too_few_rows(drift.too_few_rows);
  message->set_uncounted_rows(drift.uncounted_rows);
  message->set_effective_rows(std::llround(drift.effective_rows));
  message->set_baseline_rows(baseline.rows);
  for (const ColumnDrift& column : drift.columns) {
    v1::ColumnDrift* entry = message->add_columns();
    entry->set_column(model.schema[column.column].name);
    entry->set_drifted(column.drifted);
    entry->set_psi(column.psi);
    entry->set_p_value(column.p_value);
    entry->set_score_shift(column.score_shift);
    entry->set_out_of_range(column.out_of_range);
    entry->set_missing(column.missing);
    entry->set_baseline_missing(column.baseline_missing);
    entry->set_unseen(column.unseen);
    EncodeDriftBins(column.bins, entry->mutable_bins());
    Fill(column.score_shifts, entry->mutable_score_shifts());
  }
  message->set_score_shift(drift.score_shifts[drift.output]);
  message->set_output(outputs[drift.output]);
  message->set_score_deviation(baseline.score_deviations[drift.output]);
  if (outputs.size() > 1) {
    Fill(outputs, message->mutable_outputs());
    Fill(drift.score_shifts, message->mutable_score_shifts());
  }
  EncodeDriftBins(drift.prediction_bins, message->mutable_prediction_bins());
  message->set_prediction_psi(drift.prediction_psi);
  if (drift.expected_accuracy) message->set_expected_accuracy(*drift.expected_accuracy);
  if (baseline.confidence) message->set_baseline_expected_accuracy(*baseline.confidence);
}

}  // namespace linserve::server
