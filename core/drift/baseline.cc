#include "core/drift/baseline.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <numeric>
#include <random>
#include <string_view>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_map.h>

#include "core/data/rounding.h"
#include "core/data/take_rows.h"
#include "core/drift/counter.h"

namespace linserve {
namespace {

constexpr size_t kQuantileBins = 10;
// Edges need only be near the deciles, since the bins are counted afterwards.
constexpr size_t kValuesForEdges = 500;

// The numbers and bytes in a column's mean row.
double CellsInARow(const Cells& cells, size_t rows) {
  if (const auto* dense = std::get_if<DenseVectors>(&cells))
    return static_cast<double>(dense->width);
  if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    return static_cast<double>(sparse->row_starts[rows] - sparse->row_starts[0]) /
           static_cast<double>(rows);
  }
  const auto* texts = std::get_if<Strings>(&cells);
  if (texts == nullptr || texts->dictionary.empty()) return 1;
  double bytes = 0;
  for (const std::string& text : texts->dictionary) bytes += static_cast<double>(text.size());
  return bytes / static_cast<double>(texts->dictionary.size());
}

// The noise of 2,000 rows is a twentieth of the least PSI that counts as drift.
std::vector<uint32_t> BaselineSample(const Table& inputs, const Model& model,
                                     std::span<const uint32_t> rows) {
  const Schema& schema = model.schema;
  constexpr double kCells = 600'000;
  double cells = 1;
  for (size_t c = 0; c < schema.size(); ++c) {
    const bool category = schema[c].type == ColumnType::kCategory;
    cells += category ? 1 : CellsInARow(inputs.columns()[c].cells, inputs.rows());
  }
  // Monomials and outputs multiply the work on each cell.
  cells = std::max<double>(cells, model.features.SourceRuns().size()) *
          (1 + static_cast<double>(model.output_count() - 1) / 4);
  return SampleRows(rows, static_cast<size_t>(std::clamp(kCells / cells, 2'000.0, 20'000.0)));
}

// Round edges near the deciles. Each of a few distinct values gets a bin, and so does a very common
// one.
void SetEdges(const std::vector<double>& all, ColumnBaseline& column) {
  // With the ends, a rare flag has both its values.
  std::vector<double> values = {column.least, column.most};
  const size_t taken = std::min(all.size(), kValuesForEdges);
  std::minstd_rand random(all.size());
  for (size_t i = 0; i < taken; ++i) {
    values.push_back(all[taken == all.size() ? i : random() % all.size()]);
  }
  std::ranges::sort(values);
  std::vector<double>& edges = column.edges;
  std::unique_copy(values.begin(), values.end(), std::back_inserter(edges));
  edges.erase(edges.begin());
  if (edges.size() >= kQuantileBins) {
    edges.clear();
    double last = values.front();
    for (size_t i = 1; i < kQuantileBins; ++i) {
      auto edge = values.begin() + static_cast<std::ptrdiff_t>(i * values.size() / kQuantileBins);
      if (std::exchange(last, *edge) == *edge) edge = std::ranges::upper_bound(values, *edge);
      if (edge != values.end() && (edges.empty() || edges.back() < *edge)) edges.push_back(*edge);
    }
  }
  double below = values.front();
  for (double& edge : edges) {
    const double halfway = std::midpoint(edge, std::exchange(below, edge));
    edge = RoundedToward(edge, std::nextafter(halfway, edge));
  }
  column.counts.resize(edges.size() + 2);
}

void SetRange(const std::vector<double>& values, ColumnBaseline& column) {
  if (values.empty()) return;
  column.least = std::ranges::min(values);
  column.most = std::ranges::max(values);
}

ColumnBaseline NumberBins(const InputColumn& input, const Cells& sampled, size_t sample_rows,
                          const Cells& cells, std::span<const uint32_t> rows) {
  std::vector<double> values;
  values.reserve(sample_rows);
  for (size_t row = 0; row < sample_rows; ++row) {
    if (const double x = BinnedValue(sampled, row); !std::isnan(x)) values.push_back(x);
  }
  // A new row is as likely as any training row to be the least or the greatest.
  ColumnBaseline column{.usual_novel = 2};
  SetRange(values, column);
  if (input.range && input.range->least <= input.range->most) {
    column.least = input.range->least;
    column.most = input.range->most;
  } else if (input.type != ColumnType::kVector && rows.size() > sample_rows) {
    for (const uint32_t row : rows) {
      const double x = BinnedValue(cells, row);
      if (x < column.least) column.least = x;
      if (x > column.most) column.most = x;
    }
  }
  SetEdges(values, column);
  return column;
}

ColumnBaseline LevelBins(const Strings& cells) {
  std::vector<uint32_t> uses(cells.dictionary.size());
  for (const int32_t code : cells.codes) {
    if (code >= 0) ++uses[code];
  }
  absl::flat_hash_map<std::string_view, uint32_t, std::hash<std::string_view>> counts;
  for (size_t code = 0; code < uses.size(); ++code) {
    if (uses[code] > 0) counts[cells.dictionary[code]] += uses[code];
  }
  // The commonest of many rare levels are common by luck, and would seem to decline in new rows.
  const uint32_t least_count = counts.size() <= ColumnBaseline::kMostBins ? 2 : 30;
  ColumnBaseline column;
  std::vector<std::pair<uint32_t, std::string_view>> common;
  for (const auto& [level, count] : counts) {
    // Good and Turing: new levels are as common as those that were seen once.
    if (count == 1) ++column.usual_novel;
    if (count >= least_count && level.size() <= ColumnBaseline::kLongestLevel) {
      common.emplace_back(count, level);
    }
  }
  std::ranges::sort(common, std::greater<>());
  common.resize(std::min(common.size(), ColumnBaseline::kMostBins));
  size_t rest = std::accumulate(uses.begin(), uses.end(), size_t{0});
  for (const auto& [count, level] : common) {
    column.levels.emplace_back(level);
    rest -= count;
  }
  std::ranges::sort(column.levels);
  // Among less than a tenth of the rows, no change is large unless their share changes too.
  if (10 * rest >= cells.codes.size() && rest >= 5 * ColumnBaseline::kRestGroups) {
    column.rest_bins = ColumnBaseline::kRestGroups;
  }
  column.counts.resize(column.levels.size() + column.rest_bins + 1);
  return column;
}

// Welford's running deviation, in a type whose squares do not overflow.
class RunningDeviation {
 public:
  void Add(double value) {
    const long double step = value - mean_;
    mean_ += step / ++count_;
    squares_ += step * (value - mean_);
  }
  double Get() const {
    return static_cast<double>(
        std::min<long double>(std::sqrt(squares_ / count_), std::numeric_limits<double>::max()));
  }

 private:
  long double count_ = 0;
  long double mean_ = 0;
  long double squares_ = 0;
};

void ReadCounts(const double* sums, ColumnBaseline& column) {
  for (uint32_t& count : column.counts) count = static_cast<uint32_t>(*sums++);
}

// Fills in a baseline that has only its bins.
absl::Status CountBaseline(const Table& sample, bool from_means, Model& model) {
  DriftBaseline& baseline = *model.drift_baseline;
  const size_t outputs = model.output_count();
  const size_t columns = model.schema.size();
  std::vector<size_t> wide;  // texts and vectors
  for (size_t c = 0; c < columns; ++c) {
    const ColumnType type = model.schema[c].type;
    if (type == ColumnType::kText || type == ColumnType::kVector) wide.push_back(c);
  }
  const DriftLayout layout(model);
  DriftCounter counter(model, layout);
  std::vector<RunningDeviation> scores(outputs);
  std::vector<RunningDeviation> parts(outputs * wide.size());
  std::vector<double> predictions;
  const auto count = [&](const ScoredRows& run) {
    for (size_t row = 0; row < run.count; ++row) {
      counter.Count(run, row);
      predictions.push_back(run.values()[row * outputs]);
      for (size_t k = 0; k < outputs; ++k) {
        scores[k].Add(run.scores[row * outputs + k]);
        for (size_t i = 0; i < wide.size(); ++i) {
          parts[i * outputs + k].Add(counter.contributions()[k * columns + wide[i]]);
        }
      }
    }
  };
  Warnings ignored;
  RETURN_IF_ERROR(ScoreTable(model, sample, ignored, count, 0, UnseenLevels::kWarn));

  const std::vector<double>& sums = counter.counts.sums;
  const auto rows = static_cast<double>(baseline.rows);
  for (size_t c = 0; c < columns; ++c) {
    ColumnBaseline& column = baseline.columns[c];
    ReadCounts(&sums[layout.inputs[c].first], column);
    // A table of levels may leave out rare ones, which are then unseen in training too.
    const double novel = sums[layout.inputs[c].first + column.counts.size()];
    column.usual_novel = static_cast<uint32_t>(std::min(rows, column.usual_novel + novel));
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    baseline.columns[wide[i / outputs]].deviations.push_back(parts[i].Get());
  }
  for (const RunningDeviation& score : scores) baseline.score_deviations.push_back(score.Get());
  for (size_t i = layout.contributions; i < layout.size; ++i) {
    baseline.contributions.push_back(sums[i] / rows);
  }
  if (from_means) baseline.contributions = counter.ContributionsAt(model.means);
  if (model.HasProbabilities()) {
    baseline.confidence = std::min(1.0, sums[DriftLayout::kConfidence] / rows);
  }
  ColumnBaseline& prediction = baseline.prediction;
  if (model.is_classifier()) {
    ReadCounts(&sums[DriftLayout::kPrediction], prediction);
  } else {
    SetRange(predictions, prediction);
    SetEdges(predictions, prediction);
    for (const double value : predictions) ++prediction.counts[BinOf(prediction.edges, value)];
  }
  return baseline.Check(model);
}

}  // namespace

void AddDriftBaseline(const Table& inputs, std::span<const uint32_t> rows, bool plain_means,
                      Model& model) {
  const std::vector<uint32_t> chosen = BaselineSample(inputs, model, rows);
  const Table sample = chosen.size() == inputs.rows() ? inputs : TakeRows(inputs, chosen);
  DriftBaseline& baseline = model.drift_baseline.emplace();
  baseline.rows = sample.rows();
  baseline.round_edges = true;
  for (size_t c = 0; c < model.schema.size(); ++c) {
    const Cells& cells = sample.columns()[c].cells;
    baseline.columns.push_back(
        model.schema[c].type == ColumnType::kCategory
            ? LevelBins(std::get<Strings>(cells))
            : NumberBins(model.schema[c], cells, sample.rows(), inputs.columns()[c].cells, rows));
  }
  baseline.prediction.counts.resize(std::max<size_t>(model.classes.size(), 1) + 1);
  if (!CountBaseline(sample, plain_means && chosen.size() < rows.size(), model).ok()) {
    model.drift_baseline.reset();
  }
}

}  // namespace linserve
