#include "core/drift/counter.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include "core/data/rounding.h"
#include "core/data/row_hash.h"
#include "core/features/feature_state.h"
#include "core/linalg/matrix.h"

namespace linserve {
namespace {

// Far beyond any real contribution, and small enough that no sum of them overflows.
constexpr double kLargestContribution = 1e280;

std::span<double> Bounded(std::span<double> parts) {
  for (double& x : parts)
    x = std::isnan(x) ? 0 : std::clamp(x, -kLargestContribution, kLargestContribution);
  return parts;
}

template <typename T>
double EuclideanLength(const T* values, size_t count) {
  const double squares = Eigen::Map<const Eigen::VectorX<T>>(values, static_cast<Index>(count))
                             .template cast<double>()
                             .squaredNorm();
  // A float's precision hides the rounding in vectors that are normalised to one length.
  return static_cast<float>(std::min(std::sqrt(squares), 1e38));
}

// Widens the range and lowers each edge by a float's precision, or by a hundredth of the distance
// to the edge before if that is less. A caller can find both by trying values, so the range is
// rounded.
void EaseBounds(const ColumnBaseline& baseline, DriftLayout::Input& input) {
  constexpr double kFloatPrecision = 2e-7;
  const auto eased = [](double bound, double direction, double room) {
    return bound + direction * std::min(kFloatPrecision * std::abs(bound), room / 100);
  };
  double below = baseline.least;
  for (const double edge : baseline.edges) {
    input.edges.push_back(eased(edge, -1, std::abs(edge - std::exchange(below, edge))));
  }
  const NumberRange range = RoundedOutward({baseline.least, baseline.most});
  const double width = range.most > range.least ? range.most - range.least : HUGE_VAL;
  input.range = {.least = eased(range.least, -1, width), .most = eased(range.most, 1, width)};
}

}  // namespace

DriftLayout::DriftLayout(const Model& model)
    : inputs(model.schema.size()),
      sources(model.features.SourceRuns()),
      readout(ReadoutOf(model).value()) {
  const DriftBaseline& baseline = *model.drift_baseline;
  size = kPrediction + baseline.prediction.counts.size();
  for (size_t c = 0; c < inputs.size(); ++c) {
    inputs[c].first = size;
    EaseBounds(baseline.columns[c], inputs[c]);
    size += baseline.columns[c].counts.size() + 1;
  }
  contributions = size;
  size += model.output_count() * inputs.size();

  const std::vector<const Vocabulary*> levels = model.features.LevelsByColumn();
  for (size_t c = 0; c < inputs.size(); ++c) {
    if (levels[c] != nullptr) inputs[c].known = *levels[c];
  }
}

double BinnedValue(const Cells& cells, size_t row) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) return numbers->values[row];
  if (const auto* texts = std::get_if<Strings>(&cells)) {
    const int32_t code = texts->codes[row];
    return code < 0 ? std::nan("") : static_cast<double>(texts->dictionary[code].size());
  }
  if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    const size_t first = row * dense->width;
    return dense->floats.empty() ? EuclideanLength(dense->doubles.data() + first, dense->width)
                                 : EuclideanLength(dense->floats.data() + first, dense->width);
  }
  if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    const size_t first = sparse->row_starts[row];
    return EuclideanLength(sparse->values.data() + first, sparse->row_starts[row + 1] - first);
  }
  return AxisValue(cells, TimePart::kUnspecified, row);
}

size_t BinOf(std::span<const double> edges, double value) {
  size_t bin = 0;
  for (const double edge : edges) bin += edge <= value ? 1 : 0;  // few, and no branch to mispredict
  return bin;
}

DriftCounter::DriftCounter(const Model& model, const DriftLayout& layout)
    : counts{.sums = std::vector<double>(layout.size)},
      model_(model),
      layout_(layout),
      splitter_(model, layout.sources) {}

void DriftCounter::Count(const ScoredRows& run, size_t row, double weight) {
  counts.sums[DriftLayout::kWeight] += weight;
  counts.sums[DriftLayout::kSquaredWeight] += weight * weight;
  CountPrediction(run, row, weight);
  for (size_t c = 0; c < layout_.inputs.size(); ++c) {
    CountCell(c, run.inputs->columns()[c].cells, run.first + row, weight);
  }
  contributions_ = Bounded(splitter_.Split(run.blocks, run.count, row));
  for (size_t i = 0; i < contributions_.size(); ++i) {
    counts.sums[layout_.contributions + i] += weight * contributions_[i];
  }
}

absl::Status DriftCounter::CountAll(const Table& table) {
  Warnings ignored;
  const auto count = [&](const ScoredRows& run) {
    for (size_t row = 0; row < run.count; ++row) Count(run, row);
    counts.rows += run.count;
  };
  // Unseen levels are what drift looks for, so even a model that refuses them scores them here.
  return ScoreTable(model_, table, ignored, count, 0, UnseenLevels::kWarn);
}

void DriftCounter::CountCell(size_t column, const Cells& cells, size_t row, double weight) {
  const ColumnBaseline& baseline = model_.drift_baseline->columns[column];
  const DriftLayout::Input& input = layout_.inputs[column];
  double* bins = &counts.sums[input.first];
  const size_t missing = baseline.counts.size() - 1;
  double& novel = bins[missing + 1];
  if (model_.schema[column].type != ColumnType::kCategory) {
    const double value = BinnedValue(cells, row);
    bins[std::isnan(value) ? missing : BinOf(input.edges, value)] += weight;
    if (value < input.range.least || value > input.range.most) novel += weight;
    return;
  }
  const auto& strings = std::get<Strings>(cells);
  const std::string* name =
      strings.codes[row] < 0 ? nullptr : &strings.dictionary[strings.codes[row]];
  if (name != nullptr && input.known) {
    const int32_t level = input.known->FindLevel(*name);
    if (level >= 0) name = &input.known->entries()[level];
    if (level == kMissingLevel) name = nullptr;
    if (level == kUnseenLevel) novel += weight;
  }
  if (name == nullptr) {
    bins[missing] += weight;
    return;
  }
  const auto found = std::ranges::lower_bound(baseline.levels, *name);
  if (found != baseline.levels.end() && *found == *name) {
    bins[found - baseline.levels.begin()] += weight;
  } else {
    bins[baseline.levels.size() + HashText(*name) % baseline.rest_bins] += weight;
  }
}

void DriftCounter::CountPrediction(const ScoredRows& run, size_t row, double weight) {
  const auto values =
      std::span(run.values()).subspan(row * model_.output_count(), model_.output_count());
  double* bins = &counts.sums[DriftLayout::kPrediction];
  if (!model_.is_classifier()) {
    bins[BinOf(model_.drift_baseline->prediction.edges, values[0])] += weight;
    return;
  }
  const Classification classified = layout_.readout.Classify(values);
  const int32_t label = classified.labels[0];
  bins[label] += weight;
  if (classified.probabilities.empty()) return;
  counts.sums[DriftLayout::kConfidence] += weight * classified.probabilities[label];
}

std::vector<double> DriftCounter::ContributionsAt(std::span<const double> features) {
  const std::span<double> parts = Bounded(splitter_.Split(features));
  return {parts.begin(), parts.end()};
}

}  // namespace linserve
