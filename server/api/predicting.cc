#include "server/api/predicting.h"

#include <algorithm>
#include <variant>

#include "core/model/contributions.h"
#include "server/api/disclosure.h"
#include "server/codec/prediction_codec.h"

namespace linserve::server {
namespace {

// Only the order of these matters, since they tell a millisecond from a second.
constexpr double kSecondsForAProduct = 0.5e-9;
constexpr double kSecondsForAFeature = 2e-9;
constexpr double kSecondsForAnOutput = 20e-9;
constexpr double kSecondsForATextByte = 20e-9;
constexpr double kSecondsForAReplyByte = 2e-9;

// ScoreTable works in runs of 32 MiB, of which a classifier makes a few copies.
constexpr double kMostScoringBytes = 96 << 20;
// The predictions, which double as they grow, their message and its bytes.
constexpr double kCopiesOfAReply = 4;
constexpr double kBytesOfALabel = 48;

// What the rows hold beyond their dense features.
struct SparseContent {
  double entries = 0;
  double text_bytes = 0;
};

SparseContent SparseContentOf(const Model& model, const Table& table) {
  SparseContent content;
  for (const InputColumn& input : model.schema) {
    if (input.type != ColumnType::kText && !input.sparse) continue;
    const Column* column = table.Find(input.name);
    if (column == nullptr) continue;
    if (const auto* sparse = std::get_if<SparseVectors>(&column->cells)) {
      content.entries +=
          static_cast<double>(sparse->row_starts[table.rows()] - sparse->row_starts[0]);
    } else if (const auto* dense = std::get_if<DenseVectors>(&column->cells)) {
      content.entries += static_cast<double>(table.rows() * dense->width);
    } else if (const auto* strings = std::get_if<Strings>(&column->cells)) {
      for (const int32_t code : strings->codes) {
        if (code >= 0) content.text_bytes += static_cast<double>(strings->dictionary[code].size());
      }
    }
  }
  content.entries += content.text_bytes / 4;  // a word and its space, or their share of n-grams
  return content;
}

}  // namespace

Effort PredictionEffort(const Version& version, const Table& table, const PredictOptions& options) {
  const Model& model = version.model;
  const auto rows = static_cast<double>(table.rows());
  const SparseContent sparse = SparseContentOf(model, table);
  const double features = rows * static_cast<double>(version.dense_features) + sparse.entries;
  size_t outputs = model.output_count() * (options.contributions || options.reasons > 0 ? 3 : 1);
  if (options.interval_level && model.uncertainty) {
    outputs += model.uncertainty->interval_factor.size() / (model.feature_count() + 1);
  }
  const auto width = static_cast<double>(outputs);
  const double reply = rows * static_cast<double>(PredictionReplySize(model, options).per_row);
  const size_t labels =
      (model.is_classifier() ? 1 + std::min(options.top_k, model.classes.size()) : 0) +
      2 * std::min(options.reasons, kMostReasons);

  double seconds = features * (kSecondsForAFeature + width * kSecondsForAProduct) +
                   rows * width * kSecondsForAnOutput + sparse.text_bytes * kSecondsForATextByte +
                   reply * kSecondsForAReplyByte;
  const bool explains = options.contributions || options.reasons > 0 || options.distances;
  if (explains && !Explainer::IsPrepared(model)) {
    seconds += static_cast<double>(model.coefficients.size()) * 100 * kSecondsForAFeature;
  }
  const double bytes = std::min(sizeof(double) * (features + 3 * rows * width), kMostScoringBytes) +
                       kCopiesOfAReply * reply +
                       kBytesOfALabel * rows * static_cast<double>(labels);
  return {seconds, static_cast<size_t>(bytes)};
}

absl::StatusOr<Predictions> PredictClaimed(Backend& backend, Call& call, const VersionPtr& version,
                                           const Table& table, const PredictOptions& options) {
  RETURN_IF_ERROR(call.CheckCancelled());
  RETURN_IF_ERROR(CheckMayLearn(call.caller->role, options));
  call.caller->usage->predicted_rows += table.rows();
  if (!call.is_traffic) return Predict(version->model, table, options);
  ASSIGN_OR_RETURN(Predictions predictions, backend.traffic.Predict(*version, table, options));
  backend.predictions.Add(*version, table, predictions.warnings);
  backend.recorder.Record(version, table, predictions);
  return predictions;
}

absl::StatusOr<Predictions> PredictForOneReply(Backend& backend, Call& call,
                                               const VersionPtr& version, const Table& table,
                                               const PredictOptions& options, const char* remedy) {
  const size_t row_bytes = PredictionReplySize(version->model, options).per_row;
  if (table.rows() > backend.limits.message_bytes / row_bytes) {
    return ResourceExhausted(
        "the reply for {} rows could take {} bytes, and --max-message-bytes allows {}; {}",
        table.rows(), table.rows() * row_bytes, backend.limits.message_bytes, remedy);
  }
  RETURN_IF_ERROR(call.Claim(PredictionEffort(*version, table, options)));
  return PredictClaimed(backend, call, version, table, options);
}

}  // namespace linserve::server
