#include "core/prepare/training_data.h"

#include <algorithm>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/model/error_plan.h"
#include "core/prepare/curve_checks.h"
#include "core/prepare/feature_plan.h"
#include "core/prepare/input_checks.h"
#include "core/prepare/inputs.h"
#include "core/prepare/reference_levels.h"
#include "core/prepare/suspect_cells.h"
#include "core/prepare/suspect_inputs.h"
#include "core/prepare/targets.h"

namespace linserve {
namespace {

absl::Status CheckNoneMissing(const std::string& name, const Cells& cells, const TrainingData& data,
                              const char* purpose = "validation") {
  for (const uint32_t row : data.active) {
    if (!IsMissing(cells, row)) continue;
    return BadCell(name, row + 1,
                   fmt::format("the cell is missing, but {} cannot do without it", purpose));
  }
  return absl::OkStatus();
}

// Each row's number among the distinct cells of a column, or none if the name is empty.
absl::StatusOr<std::vector<uint32_t>> ReadGroups(const Table& table, const TrainingData& data,
                                                 const std::string& name, const char* purpose,
                                                 bool ranked) {
  std::vector<uint32_t> groups;
  if (name.empty()) return groups;
  ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, name, purpose));
  const Converter converter(table, data.spec.inputs.missing_markers);
  ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(*column, false));
  RETURN_IF_ERROR(CheckNoneMissing(name, cells, data, purpose));
  const Levels levels = ranked ? SortedLevels(cells, data.weights(), HoldsNumbers(*column))
                               : CountLevels(cells, data.weights());
  groups.resize(table.rows());
  for (const uint32_t row : data.active) groups[row] = levels.Of(cells.codes[row]);
  return groups;
}

// An absorbed column is already read as levels, which takes long where they are very many.
absl::Status ReadClusters(const Table& table, TrainingData& data) {
  for (const std::string& name : PlanErrors(data.spec).clusters) {
    ASSIGN_OR_RETURN(data.clusters.emplace_back(),
                     ReadGroups(data.spec.absorbs(name) ? data.inputs : table, data, name,
                                "the clusters", /*ranked=*/false));
  }
  return absl::OkStatus();
}

template <typename T>
void RankTimes(const Buffer<T>& times, TrainingData& data) {
  std::vector<uint32_t> order = data.active;
  std::ranges::sort(order, {}, [&](uint32_t row) { return times[row]; });
  data.times.resize(times.size());
  for (size_t i = 1; i < order.size(); ++i) {
    data.times[order[i]] = data.times[order[i - 1]] + (times[order[i]] > times[order[i - 1]]);
  }
}

absl::Status ReadTimes(const Table& table, TrainingData& data) {
  const std::string& name = data.spec.validation.time_column;
  if (name.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, name, "the validation's time"));
  const Converter converter(table, data.spec.inputs.missing_markers);
  const absl::StatusOr<Integers> stamps = converter.ToTimestamps(*column);
  if (stamps.ok()) {
    RETURN_IF_ERROR(CheckNoneMissing(name, *stamps, data));
    RankTimes(stamps->values, data);
    return absl::OkStatus();
  }
  const absl::StatusOr<Numbers> numbers = converter.ToNumbers(*column);
  if (!numbers.ok()) return stamps.status();
  RETURN_IF_ERROR(CheckNoneMissing(name, *numbers, data));
  RankTimes(numbers->values, data);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TrainingData> ReadTrainingData(const Table& table, const Spec& spec,
                                              const Limits& limits, const Watch& watch) {
  RETURN_IF_ERROR(CheckInputsAndFeatures(spec));
  if (table.rows() == 0) return InvalidArgument("the table is empty: it has no rows to train on");
  TrainingData data{.spec = spec};
  ASSIGN_OR_RETURN(const std::vector<double> weights, ReadWeights(table, spec.weight_column));
  RETURN_IF_ERROR(ReadTargets(table, weights, limits, data));
  ASSIGN_OR_RETURN(data.groups, ReadGroups(table, data, spec.validation.group_column,
                                           "the validation groups", /*ranked=*/true));
  RETURN_IF_ERROR(ReadTimes(table, data));
  RETURN_IF_ERROR(ReadInputs(table, limits, watch, data));
  RETURN_IF_ERROR(ReadClusters(table, data));
  ChooseReferenceLevels(data);
  RETURN_IF_ERROR(ResolveFeatures(table, data.schema, data.spec.features));
  RETURN_IF_ERROR(CheckCurvesAndDirections(data));
  WarnOfSuspectInputs(watch, data);
  InspectCells(spec, watch, data);
  RETURN_IF_ERROR(StillWanted(&watch));
  return data;
}

}  // namespace linserve
