// The input is a model file. Its checksum is put right, so that changes reach the loader's checks.
// Whatever loads must be safe to describe, to predict with and to store again.

#include <cstdlib>
#include <utility>

#include <google/protobuf/stubs/logging.h>

#include "core/drift/counter.h"
#include "core/drift/drift.h"
#include "core/model/coefficients.h"
#include "core/model/effects.h"
#include "core/model/inference.h"
#include "core/model/predict.h"
#include "server/codec/model_file.h"
#include "server/codec/prediction_codec.h"
#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

constexpr size_t kDigestAt = 12;
constexpr size_t kMessageAt = 44;
constexpr size_t kWidestVector = 10'000;

Cells OneCell(const InputColumn& input) {
  if (input.type == ColumnType::kVector && (input.sparse || input.width > kWidestVector)) {
    return SparseVectors{input.width, std::vector<uint64_t>{0, 1}, std::vector<uint32_t>{0},
                         std::vector<double>{1}};
  }
  if (input.type == ColumnType::kVector) {
    return DenseVectors{input.width, std::vector<double>(input.width, 1)};
  }
  if (input.type == ColumnType::kTimestamp) {
    return Integers{Integers::Kind::kTimestamp, std::vector<int64_t>{1}};
  }
  if (input.type == ColumnType::kNumber) return Numbers{std::vector<double>{1}};
  const char* text = input.type == ColumnType::kText ? "big red café" : "q";
  return Strings{std::vector<std::string>{text}, std::vector<int32_t>{0}};
}

void PredictEveryWay(const Model& model) {
  std::vector<Column> columns;
  for (const InputColumn& input : model.schema) columns.push_back({input.name, OneCell(input)});
  const absl::StatusOr<Table> row = Table::Create(std::move(columns));
  if (!row.ok()) return;
  for (const PredictOptions& options :
       {PredictOptions{.scores = true, .contributions = true},
        PredictOptions{.top_k = 2, .distances = true}, PredictOptions{.interval_level = 0.9},
        PredictOptions{.reasons = 2}, PredictOptions{.abstain_below = 0.9}}) {
    const absl::StatusOr<Predictions> predictions = Predict(model, *row, options);
    v1::PredictResponse reply;
    if (predictions.ok()) EncodePredictions(model, options, *predictions, &reply);
  }
  if (!model.drift_baseline) return;
  DriftCounter counter(model, DriftLayout::Of(model));
  if (counter.CountAll(*row).ok()) DriftOf(model, counter.counts, 2);
}

void DescribeEveryWay(const Model& model) {
  ListCoefficients(model, {.largest_first = true}).IgnoreError();
  ListEffects(model);
  const absl::StatusOr<InferenceTable> table = InferenceTable::Create(model, 0.95);
  if (!table.ok()) return;
  for (size_t i = 0; i < table->EstimateCount(); ++i) table->EstimateAt(i);
  for (size_t i = 0; i < table->RatingCount(); ++i) table->RatingAt(i);
  for (size_t i = 0; i < table->PathCount(); ++i) table->PathAt(i);
}

void LoadAndUse(std::string file) {
  if (file.size() >= kMessageAt) {
    Sha256::Of(file.substr(kMessageAt)).copy(&file[kDigestAt], kMessageAt - kDigestAt);
  }
  const absl::StatusOr<StoredModel> stored = DecodeModelFile(file, "the input");
  if (!stored.ok()) return;
  PredictEveryWay(stored->model);
  DescribeEveryWay(stored->model);
  EncodeModelJson(stored->model, stored->provenance).IgnoreError();
  if (!DecodeModelFile(EncodeModelFile(*stored).value(), "the copy").ok()) std::abort();
}

}  // namespace
}  // namespace linserve::server

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  linserve::server::LoadAndUse(std::string(data, size));
  return 0;
}
