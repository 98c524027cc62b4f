#include "core/distributed/read_survey.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/row_hash.h"
#include "core/data/spelling.h"
#include "core/model/read_responses.h"
#include "core/prepare/feature_plan.h"
#include "core/prepare/inputs.h"
#include "core/prepare/reference_levels.h"
#include "core/prepare/targets.h"

namespace linserve {
namespace {

using SurveysByName = std::map<std::string, const ColumnSurvey*>;

std::vector<double> AmountsOf(const Tally& tally) {
  std::vector<double> amounts;
  amounts.reserve(tally.size());
  for (const auto& entry : tally) amounts.push_back(entry.second);
  return amounts;
}

// Spelled cells, back in their own type. Whole numbers stay exact.
Cells Unspelled(CellKind kind, const Strings& cells) {
  if (kind == CellKind::kStrings) return cells;
  std::vector<int64_t> wholes;
  std::vector<double> numbers;
  bool all_whole = true;
  for (const int32_t code : cells.codes) {
    const std::string& text = cells.dictionary[code];
    int64_t& whole = wholes.emplace_back(text == "true");
    if (kind == CellKind::kTimestamps) whole = ParseTimestamp(text).value_or(0);
    if (kind != CellKind::kNumbers) continue;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
    all_whole = all_whole && error == std::errc() && end == text.data() + text.size();
    numbers.push_back(ParseNumber(text).value_or(0));
  }
  if (!all_whole) return Numbers{std::move(numbers)};
  using Kind = Integers::Kind;
  return Integers{kind == CellKind::kNumbers    ? Kind::kInteger
                  : kind == CellKind::kBooleans ? Kind::kBoolean
                                                : Kind::kTimestamp,
                  std::move(wholes)};
}

// A sample of distinct cells tends to miss the few that fill most rows. This spreads all the rows
// over all the distinct cells, whose number follows from how small the sample's hashes are.
void SpreadCounts(const ColumnSurvey& column, std::vector<double>& counts) {
  uint64_t largest = 0;
  double sampled = 0;
  for (const auto& [text, count] : column.counts) {
    largest = std::max(largest, HashText(text));
    sampled += count;
  }
  const double factor = column.cells * std::ldexp(static_cast<double>(largest), -64) / sampled;
  for (double& count : counts) count *= std::max(1.0, factor);
}

// The times that were surveyed for their offsets, or else any one time.
absl::StatusOr<ColumnSample> SampleOfTimes(const ColumnSurvey& column) {
  const Tally texts = column.counts.empty() ? Tally{{"1970-01-01T00:00:00Z", 1}} : column.counts;
  ASSIGN_OR_RETURN(const Table spelled, Table::Create({{column.name, CellsOf(texts)}}));
  ASSIGN_OR_RETURN(Integers times, Converter(spelled, {}).ToTimestamps(spelled.columns()[0]));
  times.zoning = column.zoning;
  times.zone_name = column.zone_name;
  return ColumnSample{spelled.WithColumns({{column.name, std::move(times)}}), AmountsOf(texts)};
}

absl::StatusOr<ColumnSample> SampleOfInput(const ColumnSurvey& column, const Limits& limits) {
  if (column.kind == CellKind::kTimestamps) return SampleOfTimes(column);
  if (column.width > limits.features) {
    return Refusal(FaultReason::kTooManyFeatures, "column {} has {} elements, and the limit is {}",
                   Quoted(column.name), column.width, limits.features)
        .In(column.name);
  }
  Cells cells = Numbers{std::vector<double>{std::nan("")}};
  std::vector<double> counts = {1};
  if (column.kind == CellKind::kDense) {
    cells = DenseVectors{column.width, {}, std::vector<float>(column.width)};
  } else if (column.kind == CellKind::kSparse) {
    cells = SparseVectors{column.width, std::vector<uint64_t>{0, 0}};
  } else if (column.kind == CellKind::kStrings && !column.counts.empty()) {
    cells = CellsOf(column.counts);
    counts = AmountsOf(column.counts);
    if (counts.size() == kSurveyedCells) SpreadCounts(column, counts);
  } else if (column.kind != CellKind::kNone) {
    cells = Unspelled(column.kind, CellsOf({{"0", 1}}));
  }
  ASSIGN_OR_RETURN(Table table, Table::Create({{column.name, std::move(cells)}}));
  return ColumnSample{std::move(table), std::move(counts)};
}

absl::Status ReadSurveyedTargets(const SurveysByName& surveys, const Limits& limits,
                                 TrainingData& data) {
  const ColumnSurvey& first = *surveys.at(data.spec.targets[0]);
  std::vector<Column> columns;
  for (const std::string& name : data.spec.targets) {
    const ColumnSurvey& target = *surveys.at(name);
    if (target.weights.empty()) {
      return InvalidArgument("no row with a weight has a value for the target {}", Quoted(name));
    }
    std::vector<int32_t> codes(first.counts.size());
    for (size_t row = 0; row < codes.size(); ++row) codes[row] = row % target.counts.size();
    columns.push_back({name, Unspelled(target.kind, {CellsOf(target.counts).dictionary, codes})});
  }
  ASSIGN_OR_RETURN(Table numbered, Table::Create(std::move(columns)));
  const Table table = std::move(numbered).Unnumbered();
  // The sample has no offsets. The passes read and check the true ones.
  const std::string exposure = std::exchange(data.spec.exposure_column, "");
  const std::string offset = std::exchange(data.spec.offset_column, "");
  absl::Status status = ReadTargets(table, AmountsOf(first.counts), limits, data);
  data.spec.exposure_column = exposure;
  data.spec.offset_column = offset;
  if (data.spec.task == Task::kClassification && first.counts.size() == kSurveyedCells) {
    return Refusal(FaultReason::kTooManyClasses,
                   "target {} has {} classes or more, too many to classify", Quoted(first.name),
                   kSurveyedCells)
        .In(first.name)
        .Try("if it is a quantity, regress it", "task", "TASK_REGRESSION");
  }
  const std::vector<double> weights = AmountsOf(first.weights);
  data.responses.weights = Eigen::Map<const Vector>(weights.data(), std::ssize(weights));
  return status;
}

}  // namespace

absl::StatusOr<TrainingData> ReadSurvey(const Survey& survey, const Spec& spec,
                                        const Limits& limits) {
  SurveysByName surveys;
  std::vector<Column> columns;
  for (const ColumnSurvey& column : survey.columns) {
    surveys[column.name] = &column;
    columns.push_back({column.name, Numbers{}});
  }
  ASSIGN_OR_RETURN(const Table names, Table::Create(std::move(columns)));
  for (const std::string& name : spec.targets) {
    RETURN_IF_ERROR(RequireColumn(names, name, "the target").status());
  }
  TrainingData data{.spec = spec};
  RETURN_IF_ERROR(ReadSurveyedTargets(surveys, limits, data));
  LeftOutRows{.without_target = survey.rows_without_target,
              .without_exposure = survey.rows_without_exposure}
      .Warn(spec, data.warnings);
  const auto sample_of = [&](const std::string& name) {
    return SampleOfInput(*surveys.at(name), limits);
  };
  RETURN_IF_ERROR(ReadInputs(names, sample_of, limits, data));
  for (InputColumn& input : data.schema) {
    const NumberRange range = surveys.at(input.name)->range;
    if (input.type == ColumnType::kNumber && std::isfinite(range.most - range.least))
      input.range = range;
  }
  RETURN_IF_ERROR(ChooseReferenceLevels(sample_of, data));
  RETURN_IF_ERROR(ResolveFeatures(names, data.schema, data.spec.features));
  return data;
}

}  // namespace linserve
