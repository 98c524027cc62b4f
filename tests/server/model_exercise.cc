#include "tests/server/model_exercise.h"

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <google/protobuf/util/json_util.h>

#include "core/drift/counter.h"
#include "core/eval/comparator.h"
#include "core/eval/evaluator.h"
#include "core/model/effects.h"
#include "core/model/predict.h"
#include "core/model/rating_table.h"
#include "server/codec/drift_codec.h"
#include "server/codec/evaluation_codec.h"
#include "server/codec/model_json.h"
#include "server/codec/prediction_codec.h"
#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

constexpr size_t kWidestDenseVector = 10'000;

Strings TwoStrings(std::string first, std::string second) {
  return {std::vector{std::move(first), std::move(second)}, std::vector<int32_t>{0, 1}};
}

// Two cells: usual ones, or a missing and an extreme one.
Cells TwoCells(const InputColumn& input, bool usual) {
  const double last = usual ? 2 : -1e150;
  if (input.type == ColumnType::kVector && (input.sparse || input.width > kWidestDenseVector)) {
    return SparseVectors{input.width, std::vector<uint64_t>{0, 0, 1}, std::vector<uint32_t>{0},
                         std::vector{last}};
  }
  if (input.type == ColumnType::kVector) {
    return DenseVectors{input.width, std::vector<double>(2 * input.width, usual ? 1 : NAN)};
  }
  if (input.type == ColumnType::kTimestamp) {
    return Integers{Integers::Kind::kTimestamp,
                    std::vector<int64_t>{1, usual ? 1'700'000'000'000'000 : INT64_MAX / 40},
                    std::vector<uint8_t>{!usual, 0}};
  }
  if (input.type == ColumnType::kNumber) return Numbers{std::vector{usual ? 1.0 : NAN, last}};
  if (input.type == ColumnType::kText) return TwoStrings("", "big red café, good day");
  return usual ? TwoStrings("a", "q") : TwoStrings("NA", " 2.0");
}

absl::StatusOr<Table> TwoRows(const Model& model, bool usual) {
  std::vector<Column> columns;
  for (const InputColumn& input : model.schema) {
    columns.push_back({input.name, TwoCells(input, usual)});
  }
  for (const std::string& target : model.spec.targets) {
    columns.push_back({target, model.is_classifier()
                                   ? Cells(TwoStrings(model.classes.front(), model.classes.back()))
                                   : Numbers{std::vector{1.0, 3.0}}});
  }
  return Table::Create(std::move(columns));
}

bool PredictEveryWay(const Model& model, const Table& rows) {
  bool predicted = false;
  for (const PredictOptions& options :
       {PredictOptions{.scores = true, .contributions = true},
        PredictOptions{.top_k = 2, .distances = true}, PredictOptions{.interval_level = 0.9},
        PredictOptions{.reasons = 2}, PredictOptions{.abstain_below = 0.9}}) {
    PredictionReplySize(model, options);
    const absl::StatusOr<Predictions> predictions = Predict(model, rows, options);
    v1::PredictResponse reply;
    if (predictions.ok()) EncodePredictions(model, options, *predictions, &reply);
    predicted = predicted || predictions.ok();
  }
  return predicted;
}

absl::Status EvaluateAndCompare(const std::shared_ptr<const Model>& model, const Table& rows) {
  ASSIGN_OR_RETURN(const auto evaluator, Evaluator::Create(model, {.curves = true}));
  RETURN_IF_ERROR(evaluator->Add(rows));
  RETURN_IF_ERROR(evaluator->Finish().status());
  ASSIGN_OR_RETURN(const auto comparator, Comparator::Create({"a", *model}, {"b", *model}, {}));
  RETURN_IF_ERROR(comparator->Add(rows, rows));
  return comparator->Finish().status();
}

void CountDrift(const Model& model, const Table& rows) {
  if (!model.drift_baseline) return;
  DriftCounter counter(model, DriftLayout::Of(model));
  if (!counter.CountAll(rows).ok()) return;
  v1::Drift reply;
  EncodeDrift(model, DriftOf(model, counter.counts, model.schema.size()), &reply);
}

void DescribeEveryWay(const Model& model) {
  ListCoefficients(model, {.count = 50, .largest_first = true}).IgnoreError();
  ListEffects(model);
  const InferenceTable table = InferenceTable::Create(model, 0.95).value();
  for (size_t i = 0; i < table.EstimateCount(); ++i) table.EstimateAt(i);
  for (const auto& scale : {std::optional<PointScale>(), std::optional(PointScale{600, 50, 20})}) {
    const absl::StatusOr<RatingTable> ratings = RatingTable::Create(model, 0.95, scale);
    for (size_t i = 0; ratings.ok() && i < ratings->size(); ++i) ratings->At(i);
  }
  for (size_t i = 0; i < table.PathCount(); ++i) table.PathAt(i);
}

bool Use(const StoredModel& stored) {
  const auto model = std::make_shared<const Model>(stored.model);
  bool predicted = false;
  for (const bool usual : {true, false}) {
    const absl::StatusOr<Table> rows = TwoRows(*model, usual);
    if (!rows.ok()) continue;
    predicted = PredictEveryWay(*model, *rows) || predicted;
    EvaluateAndCompare(model, *rows).IgnoreError();
    CountDrift(*model, *rows);
  }
  DescribeEveryWay(*model);
  EncodeModelJson(*model, stored.provenance).IgnoreError();
  DecodeModelFile(EncodeModelFile(stored).value(), "the export").value();
  return predicted;
}

}  // namespace

Exercised ExerciseModel(const storage::v1::Model& message) {
  const std::string body = message.SerializeAsString();
  std::vector<std::string> files = {std::string("LINSERVE\2\0\0\0", 12) + Sha256::Of(body) + body};
  storage::v1::PortableModel document;
  document.set_format(2);
  *document.mutable_model() = message;
  // JSON is slow to write and to parse, so a quarter of the models take that way too. With the
  // wrong seal, they count as edited.
  if (const auto lot = static_cast<uint8_t>(files[0][12]); lot % 4 == 0) {
    if (lot % 8 == 0) document.set_seal("0");
    if (!google::protobuf::util::MessageToJsonString(document, &files.emplace_back()).ok()) {
      files.pop_back();
    }
  }
  Exercised result;
  for (const std::string& file : files) {
    const absl::StatusOr<StoredModel> stored = DecodeImport(file, "the input", {});
    if (!stored.ok()) continue;
    result.accepted = true;
    result.predicted = Use(*stored) || result.predicted;
  }
  return result;
}

}  // namespace linserve::server
