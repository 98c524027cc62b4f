#include "core/eval/segments.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <variant>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/level_index.h"
#include "core/data/rounding.h"
#include "core/data/spelling.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

// These keep the answer within a few megabytes.
constexpr size_t kMostSegments = 1000;
constexpr size_t kMostSegmentsTimesSubjects = 20'000;
constexpr size_t kLongestSegmentValue = 1000;

// Spellings that the model takes for one level are one segment. No value means a missing cell.
std::optional<std::string> SegmentValue(const std::string& cell, const Vocabulary* levels) {
  const int32_t level = levels == nullptr ? kUnseenLevel : levels->FindLevel(cell);
  if (level >= 0) return levels->entries()[level];
  if (level == kMissingLevel || IsBlank(cell)) return std::nullopt;
  return std::string(Trimmed(cell));
}

void AddGap(const std::vector<Segment>& segments, size_t k, const char* name,
            Metric ClassMetrics::*field, std::vector<SegmentGap>& gaps) {
  std::vector<std::pair<double, const Segment*>> rates;
  std::string label;
  for (const Segment& segment : segments) {
    if (!segment.evaluation.classification) return;
    const ClassMetrics& metrics = segment.evaluation.classification->classes[k];
    label = metrics.label;
    if (const Metric rate = metrics.*field) rates.emplace_back(*rate, &segment);
  }
  if (rates.size() < 2) return;
  const auto [lowest, highest] = std::ranges::minmax(rates);
  gaps.push_back({.metric = name,
                  .label = label,
                  .gap = highest.first - lowest.first,
                  .lowest = lowest.second->value,
                  .highest = highest.second->value});
}

}  // namespace

std::optional<Axis> BandsOf(const Model& model, const std::string& column) {
  const auto input = std::ranges::find(model.schema, column, &InputColumn::name);
  if (input == model.schema.end() || input->type != ColumnType::kNumber) return std::nullopt;
  Axis bands{.kind = AxisKind::kBins, .missing_slot = true};
  if (const auto& baseline = model.drift_baseline) {
    bands.points = baseline->columns[input - model.schema.begin()].edges;
    if (!baseline->round_edges) bands.points = RoundedPoints(bands.points);
  } else if (const auto& range = input->range; range && range->least < range->most) {
    const NumberRange ends = RoundedOutward(*range);
    for (int tenth = 1; tenth < 10; ++tenth)
      bands.points.push_back(std::lerp(ends.least, ends.most, tenth / 10.0));
    bands.points = RoundedPoints(bands.points);
  }
  for (const FeatureMapSpec& map : model.spec.features.maps) {
    const auto* bins = std::get_if<BinsSpec>(&map.kind);
    if (bins != nullptr && !bins->edges.empty() && std::ranges::count(map.columns, column) > 0)
      bands.points = bins->edges;
  }
  return bands.points.empty() ? std::nullopt : std::optional(bands);
}

SegmentTallies::SegmentTallies(const Model& model, const EvaluateOptions& options,
                               std::optional<Axis> bands, MakeTally make_tally)
    : model_(model),
      column_(options.by),
      weights_are_(options.sampling.weights_are),
      bands_(std::move(bands)),
      make_tally_(std::move(make_tally)) {}

absl::StatusOr<SegmentTallies::Part*> SegmentTallies::PartOf(
    const std::optional<std::string>& value) {
  if (const auto known = parts_.find(value); known != parts_.end()) return &known->second;
  const size_t subjects = std::max(model_.classes.size(), model_.output_count());
  const size_t most = std::min(kMostSegments, kMostSegmentsTimesSubjects / subjects);
  if (parts_.size() >= most) {
    return Refusal(FaultReason::kColumnType,
                   "column {} has more than {} values, which is too many segments", Quoted(column_),
                   most)
        .In(column_)
        .Try("group its values into fewer");
  }
  if (value && value->size() > kLongestSegmentValue) {
    return Refusal(FaultReason::kColumnType,
                   "column {} has a value of more than {} bytes, which is too long for a segment",
                   Quoted(column_), kLongestSegmentValue)
        .In(column_);
  }
  return &parts_
              .emplace(value,
                       Part{.tally = make_tally_(), .balance = BalanceTally(model_, weights_are_)})
              .first->second;
}

absl::Status SegmentTallies::AssignBands(const Axis& bands, const Numbers& cells,
                                         std::span<const uint32_t> active) {
  std::vector<AxisPosition> positions(part_of_row_.size());
  bands.Locate(cells, 0, positions);
  std::vector<Part*> parts(bands.slots());
  for (const uint32_t row : active) {
    const int32_t band = positions[row].slot;
    if (parts[band] == nullptr) {
      ASSIGN_OR_RETURN(parts[band],
                       PartOf(std::isnan(cells.values[row]) ? std::nullopt
                                                            : std::optional(bands.SlotName(band))));
      parts[band]->band = band;
    }
    part_of_row_[row] = parts[band];
  }
  return absl::OkStatus();
}

absl::Status SegmentTallies::Assign(const Table& table, std::span<const uint32_t> active) {
  ASSIGN_OR_RETURN(const Column* column, RequireColumn(table, column_, "the segments"));
  part_of_row_.assign(table.rows(), nullptr);
  if (bands_) {
    ASSIGN_OR_RETURN(const Numbers cells,
                     Converter(table, model_.spec.inputs.missing_markers).ToNumbers(*column));
    return AssignBands(*bands_, cells, active);
  }
  const auto input = std::ranges::find(model_.schema, column_, &InputColumn::name);
  const bool numeric =
      input != model_.schema.end() && (input->numeric_levels || input->type == ColumnType::kNumber);
  ASSIGN_OR_RETURN(
      const Strings cells,
      Converter(table, model_.spec.inputs.missing_markers).ToStrings(*column, numeric));
  const Vocabulary* levels = input == model_.schema.end()
                                 ? nullptr
                                 : model_.features.LevelsByColumn()[input - model_.schema.begin()];
  std::unordered_map<int32_t, Part*> part_of_code;
  for (const uint32_t row : active) {
    const int32_t code = cells.codes[row];
    Part*& part = part_of_code[code];
    if (part == nullptr) {
      ASSIGN_OR_RETURN(
          part, PartOf(code < 0 ? std::nullopt : SegmentValue(cells.dictionary[code], levels)));
    }
    part_of_row_[row] = part;
  }
  return absl::OkStatus();
}

void SegmentTallies::Add(const ScoredRows& run, const RunReadings& readings,
                         std::span<const uint32_t> rows, const Responses& responses) {
  std::unordered_map<Part*, std::vector<uint32_t>> members;
  for (uint32_t i = 0; i < rows.size(); ++i)
    members[part_of_row_[run.first + rows[i]]].push_back(i);
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the parts share no sum
  for (auto& [part, positions] : members) {
    const Responses own = responses.Rows(positions);
    for (uint32_t& position : positions) position = rows[position];
    part->tally->Add(run, readings, positions, own);
    part->balance.Add(run, readings, positions, own);
    part->rows += positions.size();
    part->weight += own.weights.sum();
  }
}

void SegmentTallies::Report(EvaluationResult& result) {
  std::vector<decltype(parts_)::value_type*> ordered;
  ordered.reserve(parts_.size());
  for (auto& entry : parts_) ordered.push_back(&entry);
  const auto rows_of = [](const auto* entry) { return entry->second.rows; };
  std::ranges::stable_sort(ordered, std::greater(), rows_of);
  const std::vector<Balance> largest = ordered[0]->second.balance.Report(ordered[0]->second.weight);
  std::ranges::stable_sort(ordered, {}, [](const auto* entry) { return entry->second.band; });
  for (auto* entry : ordered) {
    auto& [value, part] = *entry;
    std::vector<Balance> balances = part.balance.Report(part.weight);
    for (size_t i = 0; i < balances.size(); ++i) CompareRates(largest[i], balances[i]);
    Evaluation evaluation{.rows = part.rows};
    Evaluation baseline;
    part.tally->Report(part.weight, evaluation, baseline);
    evaluation.undefined.clear();
    for (RegressionMetrics& metrics : evaluation.regression) metrics.tenths.clear();
    if (evaluation.classification) evaluation.classification->confusion.clear();
    result.segments.push_back({.value = value.value_or("(missing)"),
                               .missing = !value,
                               .evaluation = std::move(evaluation),
                               .balances = std::move(balances)});
  }
  for (size_t k = 0; k < model_.classes.size(); ++k) {
    if (model_.classes.size() == 2 && k != model_.PositiveClass()) continue;
    AddGap(result.segments, k, "recall", &ClassMetrics::recall, result.gaps);
    AddGap(result.segments, k, "false_positive_rate", &ClassMetrics::false_positive_rate,
           result.gaps);
  }
}

size_t SegmentTallies::bytes() const {
  size_t bytes = part_of_row_.capacity() * sizeof(void*);
  for (const auto& [value, part] : parts_) bytes += part.tally->bytes() + part.balance.bytes();
  return bytes;
}

}  // namespace linserve
