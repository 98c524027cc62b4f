#include "core/distributed/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <absl/time/time.h>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/row_hash.h"
#include "core/data/spelling.h"
#include "core/features/means.h"
#include "core/model/read_responses.h"

namespace linserve {
namespace {

void Thin(Tally& tally) {
  if (tally.size() <= kSurveyedCells) return;
  std::vector<uint64_t> hashes;
  hashes.reserve(tally.size());
  for (const auto& entry : tally) hashes.push_back(HashText(entry.first));
  std::ranges::nth_element(hashes, hashes.begin() + kSurveyedCells);
  std::erase_if(tally,
                [&](const auto& entry) { return HashText(entry.first) >= hashes[kSurveyedCells]; });
  tally.resize(std::min(tally.size(), kSurveyedCells));
}

// The start of a long text tells its type, and its hash keeps it distinct.
Strings Abridged(const Strings& cells) {
  constexpr size_t kLongest = 256;
  std::vector<std::string> dictionary;
  dictionary.reserve(cells.dictionary.size());
  for (const std::string& text : cells.dictionary) {
    dictionary.push_back(text.size() <= kLongest
                             ? text
                             : fmt::format("{}{:x}", text.substr(0, kLongest), HashText(text)));
  }
  return {std::move(dictionary), cells.codes};
}

CellKind KindOf(const Cells& cells) {
  if (const auto* integers = std::get_if<Integers>(&cells)) {
    if (integers->kind == Integers::Kind::kTimestamp) return CellKind::kTimestamps;
    return integers->kind == Integers::Kind::kBoolean ? CellKind::kBooleans : CellKind::kNumbers;
  }
  if (std::holds_alternative<Numbers>(cells)) return CellKind::kNumbers;
  if (std::holds_alternative<Strings>(cells)) return CellKind::kStrings;
  return std::holds_alternative<DenseVectors>(cells) ? CellKind::kDense : CellKind::kSparse;
}

bool IsVector(CellKind kind) { return kind == CellKind::kDense || kind == CellKind::kSparse; }

void CountCells(const Strings& cells, std::span<const double> weights, bool target,
                ColumnSurvey& survey) {
  Levels levels = CountLevels(cells, weights);
  if (levels.names.empty()) survey.kind = CellKind::kNone;
  survey.cells = std::reduce(levels.counts.begin(), levels.counts.end());
  Thin(survey.counts = TallyOf(levels));
  if (!target) return;
  std::ranges::fill(levels.counts, 0);
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) levels.counts[levels.Of(cells.codes[row])] += weights[row];
  }
  Thin(survey.weights = TallyOf(levels));
}

// Times with offsets are counted as their text would be, so that the sample tells their zone.
void SurveyTimes(const Integers& times, std::span<const double> weights, ColumnSurvey& survey) {
  survey.zoning = times.zoning;
  survey.zone_name = times.zone_name;
  if (times.offsets.empty()) return;
  std::vector<std::string> texts;
  std::vector<int32_t> codes(weights.size(), -1);
  std::vector<double> counted(weights.size());
  for (size_t row = 0; row < weights.size(); ++row) {
    const bool missing = !times.missing.empty() && times.missing[row] != 0;
    if (missing || weights[row] == 0 || times.offsets[row] == kNoOffset) continue;
    const std::string text =
        absl::FormatTime("%E4Y-%m-%d%ET%H:%M:%E*S%Ez", absl::FromUnixMicros(times.values[row]),
                         absl::FixedTimeZone(times.offsets[row] * 60));
    if (!ParseTimestamp(text)) continue;  // its year has more than four digits
    codes[row] = static_cast<int32_t>(texts.size());
    counted[row] = 1;
    texts.push_back(text);
  }
  if (!texts.empty()) {
    CountCells({std::move(texts), std::move(codes)}, counted, /*target=*/false, survey);
  }
}

absl::Status SurveyInput(const Column& column, const Converter& converter,
                         std::span<const double> weights, ColumnSurvey& survey) {
  if (IsVector(survey.kind)) {
    const auto* dense = std::get_if<DenseVectors>(&column.cells);
    survey.width = dense != nullptr ? dense->width : std::get<SparseVectors>(column.cells).width;
    return absl::OkStatus();
  }
  if (survey.kind == CellKind::kStrings) {
    ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(column, false));
    CountCells(Abridged(cells), RowsPresent(weights), /*target=*/false, survey);
    return absl::OkStatus();
  }
  Cells cells = column.cells;
  if (survey.kind == CellKind::kTimestamps) SurveyTimes(std::get<Integers>(cells), weights, survey);
  if (survey.kind == CellKind::kNumbers) {
    ASSIGN_OR_RETURN(cells, converter.ToNumbers(column));
    WidenRange(std::get<Numbers>(cells).values, weights, survey.range);
  }
  size_t row = 0;
  while (row < weights.size() && (weights[row] == 0 || IsMissing(cells, row))) ++row;
  if (row == weights.size()) survey.kind = CellKind::kNone;
  return absl::OkStatus();
}

absl::Status MergeColumns(ColumnSurvey& column, ColumnSurvey other) {
  if (column.kind == CellKind::kNone) std::swap(column, other);
  if (other.kind == CellKind::kNone) return absl::OkStatus();
  const bool sparse = std::max(column.kind, other.kind) == CellKind::kSparse;
  if (sparse ? !IsVector(std::min(column.kind, other.kind))
             : column.kind != other.kind || column.width != other.width) {
    return InvalidArgument("column {} changes its type or its width from one row to another",
                           Quoted(column.name));
  }
  if (column.zone_name.empty()) column.zone_name = other.zone_name;
  if (!other.zone_name.empty() && other.zone_name != column.zone_name) {
    return InvalidArgument("column {} changes its time zone from {} to {}", Quoted(column.name),
                           Quoted(column.zone_name), Quoted(other.zone_name));
  }
  column.zoning = std::max(column.zoning, other.zoning);
  column.kind = std::max(column.kind, other.kind);
  column.width = std::max(column.width, other.width);
  column.range = {.least = std::min(column.range.least, other.range.least),
                  .most = std::max(column.range.most, other.range.most)};
  column.cells += other.cells;
  MergeTallies(column.counts, std::move(other.counts));
  MergeTallies(column.weights, std::move(other.weights));
  Thin(column.counts);
  Thin(column.weights);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> SurveyRows(const Table& table, const Spec& spec) {
  const Converter converter(table, spec.inputs.missing_markers);
  const std::vector<uint64_t> hashes = HashRows(table.columns(), table.rows());
  Survey survey{std::reduce(hashes.begin(), hashes.end())};
  ASSIGN_OR_RETURN(std::vector<double> weights, ReadWeights(table, spec.weight_column));
  std::vector<Strings> targets;
  for (const std::string& name : spec.targets) {
    ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, name, "the target"));
    const bool declared_number = std::ranges::any_of(spec.inputs.columns, [&](const auto& given) {
      return given.name == name && given.type == ColumnType::kNumber;
    });
    ASSIGN_OR_RETURN(targets.emplace_back(),
                     converter.ToStrings(*column, declared_number || HoldsNumbers(*column)));
  }
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0) continue;
    const bool lacking =
        std::ranges::any_of(targets, [&](const Strings& cells) { return cells.codes[row] < 0; });
    survey.rows_without_target += lacking;
    if (lacking) weights[row] = 0;
  }
  ASSIGN_OR_RETURN(const Vector offsets, ReadOffsets(table, spec, weights));
  for (Index row = 0; row < std::ssize(weights); ++row) {
    if (weights[row] == 0) continue;
    const bool unexposed = offsets.size() > 0 && std::isinf(offsets[row]);
    ++(unexposed ? survey.rows_without_exposure : survey.active_rows);
    if (unexposed) weights[row] = 0;
  }
  for (const Column& column : table.columns()) {
    ColumnSurvey& entry =
        survey.columns.emplace_back(ColumnSurvey{column.name, KindOf(column.cells)});
    const size_t target = std::ranges::find(spec.targets, column.name) - spec.targets.begin();
    if (target < targets.size()) {
      CountCells(targets[target], weights, /*target=*/true, entry);
    } else {
      RETURN_IF_ERROR(SurveyInput(column, converter, weights, entry));
    }
  }
  return survey;
}

bool IsSound(const Survey& survey) {
  return std::ranges::all_of(survey.columns, [](const ColumnSurvey& column) {
    const auto text = [](const auto& entry) -> const std::string& { return entry.first; };
    return column.kind >= CellKind::kNone && column.kind <= CellKind::kSparse &&
           column.zoning >= Zoning::kUnspecified && column.zoning <= Zoning::kOffset &&
           column.cells >= 0 && std::isfinite(column.cells) && IsSound(column.counts) &&
           IsSound(column.weights) && column.counts.size() <= kSurveyedCells &&
           (column.weights.empty() ||
            std::ranges::equal(column.counts, column.weights, {}, text, text));
  });
}

absl::Status MergeSurveys(Survey& survey, Survey other) {
  if (!std::ranges::equal(survey.columns, other.columns, {}, &ColumnSurvey::name,
                          &ColumnSurvey::name)) {
    return InvalidArgument("every table of a pass needs the same columns in the same order");
  }
  survey.checksum += other.checksum;
  survey.bytes += other.bytes;
  survey.active_rows += other.active_rows;
  survey.rows_without_target += other.rows_without_target;
  survey.rows_without_exposure += other.rows_without_exposure;
  for (size_t c = 0; c < survey.columns.size(); ++c) {
    RETURN_IF_ERROR(MergeColumns(survey.columns[c], std::move(other.columns[c])));
  }
  return absl::OkStatus();
}

}  // namespace linserve
