#include "tests/core/training_case.h"

#include <stdexcept>
#include <utility>

#include "core/model/predict.h"

namespace linserve {
namespace {

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace

Column NumberColumn(const std::string& name, const Vector& values) {
  return {name, Numbers{std::vector<double>(values.begin(), values.end())}};
}

Column LevelColumn(const std::string& name, const Vector& codes) {
  const std::vector<std::string> levels = {"a", "b", "c", "d", "e"};
  return {name, Strings{levels, std::vector<int32_t>(codes.begin(), codes.end())}};
}

Table TableOf(const std::vector<Column>& columns) { return ValueOrThrow(Table::Create(columns)); }

Model Fitted(const std::vector<Column>& columns, const Spec& spec) {
  return ValueOrThrow(Train(TableOf(columns), spec));
}

Vector ScoresOf(const Model& model, const std::vector<Column>& columns) {
  const std::vector<double> scores =
      ValueOrThrow(Predict(model, TableOf(columns), {.scores = true})).scores;
  return Eigen::Map<const Vector>(scores.data(), static_cast<Index>(scores.size()));
}

Spec SpecAt(std::vector<double> lambdas, LossKind loss) {
  return {.targets = {"y"}, .loss = {.kind = loss}, .penalty = {std::move(lambdas)}};
}

std::string WarningText(const Model& model, WarningReason reason) {
  for (const Warning& warning : model.warnings) {
    if (warning.reason == reason) return warning.message;
  }
  return "";
}

}  // namespace linserve
