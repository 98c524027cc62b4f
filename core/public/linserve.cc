#include "linserve/linserve.h"

#include <utility>

#include "core/loss/family.h"
#include "core/model/coefficients.h"
#include "core/model/predict.h"
#include "core/train/train.h"

namespace linserve {

struct Dataset::Entry {
  Column column;
};

struct LinearModel::State {
  Model model;
  std::vector<std::string> warnings;
};

namespace {

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw Error(std::string(result.status().message()));
  return *std::move(result);
}

Table ToTable(const auto& entries) {
  std::vector<Column> columns;
  columns.reserve(entries.size());
  for (const auto& entry : entries) columns.push_back(entry->column);
  return ValueOrThrow(Table::Create(std::move(columns)));
}

// Both sets of enumerators have the values of the API's.
template <typename Inner, typename Outer>
Inner ToInner(Outer value, Outer last, const char* option) {
  if (value < Outer::kAuto || value > last) throw Error(fmt::format("unknown {}", option));
  return static_cast<Inner>(value);
}

Spec ToSpec(const TrainOptions& options, const ResponseOptions& response) {
  Spec spec;
  spec.targets = options.targets;
  spec.task = ToInner<Task>(options.task, TrainOptions::Task::kClassification, "task");
  spec.weight_column = options.weight;
  spec.inputs.drop = options.drop;
  for (const std::string& name : options.categorical) {
    spec.inputs.columns.push_back({name, ColumnType::kCategory});
  }
  for (const std::string& name : options.text) {
    spec.inputs.columns.push_back({name, ColumnType::kText});
  }
  if (!options.poly.empty()) spec.features.maps.push_back({.kind = PolynomialSpec{options.poly}});
  spec.features.intercept = options.intercept;
  spec.features.standardize = options.standardize;
  spec.loss.kind = ToInner<LossKind>(
      options.loss, static_cast<TrainOptions::Loss>(AllFamilies().back().kind), "loss");
  spec.loss.calibrate = options.calibrate;
  spec.loss.power = response.power;
  spec.loss.quantile = response.quantile;
  spec.loss.delta = response.delta;
  spec.loss.log_target = response.log_target;
  spec.exposure_column = response.exposure;
  spec.offset_column = response.offset;
  spec.penalty = {options.lambdas, options.l1_ratio};
  return spec;
}

std::vector<std::string> Messages(const Warnings& warnings) {
  std::vector<std::string> messages;
  messages.reserve(warnings.size());
  for (const Warning& warning : warnings) messages.push_back(Worded(warning));
  return messages;
}

}  // namespace

Dataset& Dataset::AddNumbers(std::string name, std::vector<double> cells) {
  columns_.push_back(std::make_shared<Entry>(Entry{{std::move(name), Numbers{std::move(cells)}}}));
  return *this;
}

Dataset& Dataset::AddStrings(std::string name, std::vector<std::string> cells) {
  std::vector<int32_t> codes(cells.size());
  for (size_t row = 0; row < cells.size(); ++row) {
    codes[row] = cells[row].empty() ? -1 : static_cast<int32_t>(row);
  }
  Strings strings{std::move(cells), std::move(codes)};
  columns_.push_back(std::make_shared<Entry>(Entry{{std::move(name), std::move(strings)}}));
  return *this;
}

Dataset& Dataset::AddVectors(std::string name, size_t width, std::vector<double> elements) {
  DenseVectors vectors{width, std::move(elements)};
  columns_.push_back(std::make_shared<Entry>(Entry{{std::move(name), std::move(vectors)}}));
  return *this;
}

Dataset& Dataset::AddSparseVectors(std::string name, size_t width, std::vector<uint64_t> row_starts,
                                   std::vector<uint32_t> indices, std::vector<double> values) {
  SparseVectors vectors{width, std::move(row_starts), std::move(indices), std::move(values)};
  columns_.push_back(std::make_shared<Entry>(Entry{{std::move(name), std::move(vectors)}}));
  return *this;
}

LinearModel::LinearModel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

LinearModel LinearModel::Train(const Dataset& data, const TrainOptions& options) {
  return Train(data, options, {});
}

LinearModel LinearModel::Train(const Dataset& data, const TrainOptions& options,
                               const ResponseOptions& response) {
  auto state = std::make_shared<State>();
  state->model = ValueOrThrow(linserve::Train(ToTable(data.columns_), ToSpec(options, response)));
  state->warnings = Messages(state->model.warnings);
  return LinearModel(std::move(state));
}

LinearModel::Prediction LinearModel::Predict(const Dataset& data) const {
  Predictions found = ValueOrThrow(linserve::Predict(state_->model, ToTable(data.columns_)));
  Prediction prediction{.probabilities = std::move(found.probabilities),
                        .values = std::move(found.values),
                        .warnings = Messages(found.warnings)};
  prediction.labels.reserve(found.labels.size());
  for (const int32_t label : found.labels) prediction.labels.push_back(classes()[label]);
  return prediction;
}

std::vector<LinearModel::Coefficient> LinearModel::Coefficients() const {
  std::vector<Coefficient> coefficients;
  coefficients.reserve(CoefficientCount(state_->model));
  for (auto& found : ValueOrThrow(linserve::ListCoefficients(state_->model))) {
    coefficients.push_back({std::move(found.output), std::move(found.feature), found.value});
  }
  return coefficients;
}

const std::vector<std::string>& LinearModel::classes() const { return state_->model.classes; }

double LinearModel::lambda() const { return state_->model.summary.lambda; }

const std::vector<std::string>& LinearModel::warnings() const { return state_->warnings; }

}  // namespace linserve
