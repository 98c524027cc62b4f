#include "server/live/log_block.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/data/binding.h"
#include "core/data/row_hash.h"
#include "core/data/take_rows.h"
#include "core/model/read_responses.h"
#include "linserve/storage/v1/log.pb.h"
#include "linserve/v1/registry.pb.h"
#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"
#include "server/codec/steady_text.h"
#include "server/codec/table_builder.h"
#include "server/codec/table_codec.h"
#include "server/live/cell_text.h"

namespace linserve::server {
namespace {

// The first columns of every block, by position.
enum BlockColumn : uint8_t { kTimeColumn, kIdColumn, kLabelledColumn, kScoresColumn };

void EncodeReadout(const Model& model, storage::v1::LogReadout& readout) {
  Spec spec = model.spec;
  spec.inputs = {.missing_markers = spec.inputs.missing_markers};
  spec.features = {};
  for (size_t k = 0; spec.loss.balance_classes && k < model.baseline.size(); ++k)
    spec.loss.class_weights[model.classes[k]] = 1 / std::max(model.baseline[k], 1e-12);
  EncodeSpec(spec, readout.mutable_spec());
  Fill(model.classes, readout.mutable_classes());
  readout.set_numeric_classes(model.numeric_classes);
  for (const Calibration& calibration : model.calibration) {
    storage::v1::Calibration& entry = *readout.add_calibration();
    entry.set_slope(calibration.slope);
    entry.set_shift(calibration.shift);
  }
  v1::ModelListing listing;
  EncodeValidationFigure(model.summary, &listing);
  if (listing.has_validation()) readout.set_validation_error(listing.validation().error());
}

// A model without features, which can only read scores.
absl::StatusOr<Model> DecodeReadout(const storage::v1::LogReadout& readout) {
  Model model{.classes = ToVector(readout.classes()), .numeric_classes = readout.numeric_classes()};
  ASSIGN_OR_RETURN(model.spec, DecodeSpec(readout.spec()));
  for (const storage::v1::Calibration& entry : readout.calibration())
    model.calibration.push_back({.slope = entry.slope(), .shift = entry.shift()});
  return model;
}

void AddOutputs(const std::string& stem, const Answers& answers, std::vector<int32_t> labels,
                std::vector<Column>& columns) {
  const Model& model = answers.model;
  const size_t rows = answers.scored.size();
  const size_t width = model.is_classifier() ? model.classes.size() : model.output_count();
  for (size_t k = 0; k < width && !model.is_classifier(); ++k) {
    std::vector<double> values(rows);
    for (size_t row = 0; row < rows; ++row) values[row] = answers.values[row * width + k];
    columns.push_back({stem + (width == 1 ? "prediction" : "prediction_" + model.spec.targets[k]),
                       Numbers{std::move(values)}});
  }
  if (!model.is_classifier()) return;
  std::vector<double> chances(answers.probabilities.empty() ? 0 : rows, NAN);
  for (size_t row = 0; row < chances.size(); ++row) {
    if (labels[row] >= 0) chances[row] = answers.probabilities[row * width + labels[row]];
  }
  columns.push_back({stem + "prediction", Strings{model.classes, std::move(labels)}});
  if (!chances.empty()) columns.push_back({stem + "probability", Numbers{std::move(chances)}});
}

// Adds the errors of these rows to the summary, in the terms that validation used.
absl::Status AddErrors(const Model& model, const Readout& readout, const Table& rows,
                       const Matrix& scores, BlockSummary& summary) {
  const std::string& weight_column = model.spec.weight_column;
  ASSIGN_OR_RETURN(const std::vector<double> weights,
                   ReadWeights(rows, rows.Find(weight_column) ? weight_column : ""));
  ASSIGN_OR_RETURN(
      const TableResponses read,
      ReadResponses(rows, model.spec, weights, {model.classes, model.numeric_classes}));
  if (read.active.empty()) return absl::OkStatus();
  Responses responses = read.responses.Rows(read.active);
  if (!model.is_classifier()) responses = readout.family().ForLoss(std::move(responses));
  const auto& factors = model.spec.loss.class_weights;
  for (Index row = 0; row < responses.rows() && !factors.empty(); ++row) {
    const auto factor = factors.find(model.classes[static_cast<size_t>(responses.targets(row, 0))]);
    if (factor != factors.end()) responses.weights[row] *= factor->second;
  }
  const Vector errors =
      readout
          .Errors(readout.validation_error(), scores(std::span(read.active), Eigen::all), responses)
          .rowwise()
          .mean();
  const double error = responses.weights.dot(errors);
  // A day's sums must stay finite.
  if (!(error + responses.weights.sum() < 1e250)) return InvalidArgument("the error overflows");
  summary.error += error;
  summary.weight += responses.weights.sum();
  return absl::OkStatus();
}

absl::StatusOr<BlockSummary> Summarize(const LogBlock& block) {
  const storage::v1::LogReadout& stored = block.message->readout();
  ASSIGN_OR_RETURN(const Model model, DecodeReadout(stored));
  ASSIGN_OR_RETURN(const Readout readout, ReadoutOf(model));
  std::vector<uint32_t> labelled;
  for (uint32_t row = 0; row < block.rows.rows(); ++row) {
    if (block.labelled()[row] != 0) labelled.push_back(row);
  }
  const auto [earliest, latest] = std::ranges::minmax(block.times());
  BlockSummary summary{
      .number = block.number,
      .version = block.version,
      .earliest = earliest,
      .latest = latest,
      .rows = static_cast<int64_t>(block.rows.rows()),
      .labelled = std::ssize(labelled),
      .metric = NameOf(readout.validation_error()),
      .validation = stored.has_validation_error() ? stored.validation_error() : -1};
  if (labelled.empty()) return summary;
  const auto& cells = std::get<DenseVectors>(block.rows.columns()[kScoresColumn].cells);
  const Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>
      scores(cells.doubles.data(), summary.rows, static_cast<Index>(cells.width));
  TakeSoundRows(block.AsSent(labelled), [&](const Table& part, size_t first) {
    const Matrix own = scores(std::span(labelled).subspan(first, part.rows()), Eigen::all);
    return AddErrors(model, readout, part, own, summary).ok();
  });
  return summary;
}

bool HasOwnColumns(const Table& rows) {
  const std::vector<Column>& columns = rows.columns();
  return columns.size() > kScoresColumn && rows.rows() > 0 &&
         std::holds_alternative<Integers>(columns[kTimeColumn].cells) &&
         std::holds_alternative<Integers>(columns[kLabelledColumn].cells) &&
         std::holds_alternative<DenseVectors>(columns[kScoresColumn].cells);
}

}  // namespace

const Buffer<int64_t>& LogBlock::times() const {
  return std::get<Integers>(rows.columns()[kTimeColumn].cells).values;
}

const Cells& LogBlock::ids() const { return rows.columns()[kIdColumn].cells; }

const Buffer<int64_t>& LogBlock::labelled() const {
  return std::get<Integers>(rows.columns()[kLabelledColumn].cells).values;
}

Table LogBlock::AsSent(std::span<const uint32_t> positions) const {
  std::vector<Column> columns;
  for (const Column& column : rows.columns()) {
    if (!column.name.starts_with(kInputPrefix) && !column.name.starts_with(kLabelPrefix)) continue;
    std::string name = column.name.substr(column.name.find(':') + 1);
    const bool is_also_target = column.name.starts_with(kInputPrefix) &&
                                rows.Find(std::string(kLabelPrefix) + name) != nullptr;
    if (!is_also_target) columns.push_back({std::move(name), column.cells});
  }
  return TakeRows(rows.WithColumns(std::move(columns)), positions);
}

bool LogBlock::Matches(const LogBlock& other) const {
  std::string own;
  std::string others;
  AppendSteadyBytes(message->readout(), &own);
  AppendSteadyBytes(other.message->readout(), &others);
  TableBuilder joined([](size_t) { return absl::OkStatus(); });
  return version == other.version && own == others && joined.Append(rows).ok() &&
         joined.Matches(other.rows);
}

absl::StatusOr<LogBlock> MakeBlock(const Version& version, PredictedRows predicted) {
  const size_t rows = predicted.inputs.rows();
  std::vector<std::string> ids(rows);
  if (const Column* column = predicted.inputs.Find(predicted.id_column)) {
    for (size_t row = 0; row < rows; ++row) ids[row] = IdText(column->cells, row);
  }
  std::vector<Column> columns = {
      {"time", Integers{.kind = Integers::Kind::kTimestamp,
                        .values = std::move(predicted.times),
                        .zoning = Zoning::kOffset}},
      {"id", TextCells(std::move(ids))},
      {"labelled", Integers{.values = std::vector<int64_t>(rows)}},
      {"scores", DenseVectors{version.model.output_count(), predicted.served.scores}}};
  const std::string out(kOutputPrefix);
  AddOutputs(out, predicted.served, std::move(predicted.labels), columns);
  if (predicted.shadow != nullptr) {
    columns.push_back({out + "shadow_version",
                       Integers{.values = std::vector<int64_t>(rows, predicted.shadow_version)}});
    AddOutputs(out + "shadow_", *predicted.shadow, predicted.shadow->labels, columns);
  }
  for (const std::string& target : version.model.spec.targets) {
    columns.push_back(
        {std::string(kLabelPrefix) + target, Strings{.codes = std::vector<int32_t>(rows, -1)}});
  }
  for (const Column& column : predicted.inputs.columns()) {
    if (column.name == predicted.id_column && !predicted.id_is_input) continue;
    columns.push_back({std::string(kInputPrefix) + column.name, column.cells});
  }
  const auto message = std::make_shared<storage::v1::LogBlock>();
  EncodeReadout(version.model, *message->mutable_readout());
  ASSIGN_OR_RETURN(Table table, Table::Create(std::move(columns)));
  return LogBlock{.version = version.id.number, .rows = std::move(table), .message = message};
}

absl::StatusOr<LogBlock> ReadBlock(PredictionLog& log, const BlockSummary& summary) {
  ASSIGN_OR_RETURN(const std::string data, log.Data(summary.number));
  if (data.empty()) return absl::NotFoundError("the block has gone from the log");
  const auto message = std::make_shared<storage::v1::LogBlock>();
  absl::StatusOr<Table> rows;
  if (message->ParseFromString(data))
    rows = DecodeTable(message->rows(), {.columns = SIZE_MAX, .cell_bytes = SIZE_MAX});
  if (!rows.ok() || !HasOwnColumns(*rows)) {
    return absl::DataLossError(fmt::format("the log of {} is damaged; erase it", log.name()));
  }
  return LogBlock{.number = summary.number,
                  .bytes = static_cast<int64_t>(data.size() + sizeof(IdEntry) * rows->rows()),
                  .version = summary.version,
                  .rows = *std::move(rows),
                  .message = message};
}

absl::Status WriteBlock(PredictionLog& log, LogBlock& block) {
  ASSIGN_OR_RETURN(BlockSummary summary, Summarize(block));
  std::string ids(sizeof(IdEntry) * block.rows.rows(), '\0');
  for (size_t row = 0; row < block.rows.rows(); ++row) {
    const IdEntry entry{.hash = HashText(CellText(block.ids(), row)),
                        .time = block.times()[row],
                        .labelled = block.labelled()[row]};
    std::memcpy(&ids[sizeof(entry) * row], &entry, sizeof(entry));
  }
  storage::v1::LogBlock message;
  *message.mutable_readout() = block.message->readout();
  EncodeTable(block.rows, message.mutable_rows());
  const std::string data = message.SerializeAsString();
  block.bytes = summary.bytes = static_cast<int64_t>(ids.size() + data.size());
  return log.Add(summary, ids, data);
}

absl::StatusOr<std::vector<IdEntry>> ReadIds(PredictionLog& log, int64_t block) {
  ASSIGN_OR_RETURN(const std::string bytes, log.Ids(block));
  std::vector<IdEntry> entries(bytes.size() / sizeof(IdEntry));
  bytes.copy(reinterpret_cast<char*>(entries.data()), sizeof(IdEntry) * entries.size());
  return entries;
}

}  // namespace linserve::server
