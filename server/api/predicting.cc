#include "server/api/predicting.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "core/features/feature_state.h"
#include "core/linalg/parallel.h"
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

// Predicts and counts. Any thread may run it.
absl::StatusOr<Predictions> PredictAndCount(Backend& backend, const Call& call,
                                            const Version& version, const Table& table,
                                            const PredictOptions& options) {
  if (!call.is_traffic) return Predict(version.model, table, options);
  ASSIGN_OR_RETURN(Predictions predictions, backend.traffic.Predict(version, table, options));
  backend.predictions.Add(version, table, predictions.warnings);
  return predictions;
}

template <typename Run>
absl::StatusOr<Predictions> Answer(Backend& backend, Call& call, const VersionPtr& version,
                                   const Table& table, const PredictOptions& options,
                                   const Run& run) {
  RETURN_IF_ERROR(call.CheckCancelled());
  RETURN_IF_ERROR(CheckMayLearn(call.caller->role, options));
  call.caller->usage->predicted_rows += table.rows();
  ASSIGN_OR_RETURN(Predictions predictions, run());
  if (call.is_traffic) backend.recorder.Record(version, table, predictions);
  return predictions;
}

// Prediction reads each cell several times, so a slice should fit a core's cache. But each slice
// looks up every string of the dictionaries again, and each column of it takes some steps.
size_t RowsOfASlice(const Version& version, const Table& table) {
  constexpr size_t kNumbersInCache = size_t{96} << 10;
  size_t rows = std::max(kNumbersInCache / (version.dense_features + 8), size_t{256});
  for (const Column& column : table.columns()) {
    if (const auto* strings = std::get_if<Strings>(&column.cells)) {
      rows = std::max(rows, 16 * strings->dictionary.size());
    }
  }
  return rows;
}

// The table with its dense vectors marked as finite, or nothing if it has none that the model
// scores as they are. If the mark is false, a score is not finite, and that is an error.
std::optional<Table> AsIfComplete(const Model& model, const Table& table) {
  std::vector<Column> columns = table.columns();
  bool marked = false;
  for (const FeatureMap& map : model.features.state().maps) {
    const auto* vectors = std::get_if<DenseVectorMap>(&map);
    if (vectors == nullptr) continue;
    const auto column =
        std::ranges::find(columns, model.schema[vectors->column].name, &Column::name);
    if (column == columns.end()) continue;
    column->complete_means = vectors->means;
    marked = true;
  }
  return marked ? std::optional(table.WithColumns(std::move(columns))) : std::nullopt;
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
  return Answer(backend, call, version, table, options,
                [&] { return PredictAndCount(backend, call, *version, table, options); });
}

absl::StatusOr<Predictions> PredictInSlices(Backend& backend, Call& call, const VersionPtr& version,
                                            const Table& table, const PredictOptions& options) {
  const size_t step = RowsOfASlice(*version, table);
  // A message on a wire is in cache already, and its call has a turn on only one processor.
  if (call.lent.empty() || table.rows() <= step)
    return PredictClaimed(backend, call, version, table, options);
  return Answer(backend, call, version, table, options, [&]() -> absl::StatusOr<Predictions> {
    std::vector<absl::StatusOr<Predictions>> parts((table.rows() + step - 1) / step);
    // Looking for gaps takes as long as scoring, so only a slice that fails without that is
    // searched.
    const std::optional<Table> complete = AsIfComplete(version->model, table);
    ParallelFor(parts.size(), [&](size_t i) {
      const auto predict = [&](const Table& rows) -> absl::StatusOr<Predictions> {
        RETURN_IF_ERROR(call.CheckCancelled());
        const Table slice = rows.Slice(i * step, std::min(step, rows.rows() - i * step));
        return PredictAndCount(backend, call, *version, slice, options);
      };
      if (complete) parts[i] = predict(*complete);
      if (!parts[i].ok()) parts[i] = predict(table);
    });
    Predictions all;
    for (absl::StatusOr<Predictions>& part : parts) {
      RETURN_IF_ERROR(part.status());
      all.Append(*std::move(part));
    }
    return all;
  });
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
