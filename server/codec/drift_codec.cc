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

void CopyFields(FieldCopy copy, ColumnBaseline& own) {
  LINSERVE_COPY(own.edges, own.levels, own.least, own.most, own.usual_novel, own.deviations);
  // The stored counts have one bin for all unlisted levels, which `rest_counts` may divide.
  std::vector<uint32_t> counts = own.counts;
  std::vector<uint32_t> rest;
  if (own.rest_bins > 1) {
    const auto first = counts.begin() + std::ssize(own.levels);
    rest.assign(first, counts.end() - 1);
    *first = std::accumulate(rest.begin(), rest.end(), 0U);
    counts.erase(first + 1, counts.end() - 1);
  }
  copy("counts", counts);
  copy("rest_counts", rest);
  if (!copy.reads()) return;
  if (!rest.empty() && counts.size() >= 2) {
    own.rest_bins = rest.size();
    counts.insert(counts.erase(counts.end() - 2), rest.begin(), rest.end());
  }
  own.counts = std::move(counts);
}

void CopyFields(FieldCopy copy, DriftBaseline& own) {
  LINSERVE_COPY(own.rows, own.columns, own.prediction, own.contributions, own.score_deviations,
                own.confidence, own.round_edges);
}

void CopyFields(FieldCopy copy, DriftBin& own) {
  LINSERVE_COPY(own.label, own.baseline_share, own.share);
}

void CopyFields(FieldCopy copy, ColumnDrift& own) {
  LINSERVE_COPY(own.drifted, own.psi, own.p_value, own.score_shift, own.out_of_range, own.missing,
                own.baseline_missing, own.unseen, own.bins, own.score_shifts);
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
    FieldCopy::Encode(column, entry);
  }
  message->set_score_shift(drift.score_shifts[drift.output]);
  message->set_output(outputs[drift.output]);
  message->set_score_deviation(baseline.score_deviations[drift.output]);
  if (outputs.size() > 1) {
    Fill(outputs, message->mutable_outputs());
    Fill(drift.score_shifts, message->mutable_score_shifts());
  }
  for (const DriftBin& bin : drift.prediction_bins)
    FieldCopy::Encode(bin, message->add_prediction_bins());
  message->set_prediction_psi(drift.prediction_psi);
  if (drift.expected_accuracy) message->set_expected_accuracy(*drift.expected_accuracy);
  if (baseline.confidence) message->set_baseline_expected_accuracy(*baseline.confidence);
}

}  // namespace linserve::server
