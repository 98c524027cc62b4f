#include "core/features/table_summary.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "core/data/conversion.h"
#include "core/data/spelling.h"
#include "core/features/axis.h"
#include "core/features/bag_of_words.h"
#include "core/features/means.h"
#include "core/features/timestamp.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

std::vector<ColumnNeeds> NeedsOf(const FeatureSpec& spec, const AllColumns& columns) {
  std::vector<ColumnNeeds> needs(columns.schema.size());
  for (size_t c = 0; c < needs.size(); ++c) {
    const bool default_text = columns.schema[c].type == ColumnType::kText && !columns.replaced[c];
    if (default_text) BagOfWordsSpec().AddNeeds(needs[c]);
  }
  for (size_t m = 0; m < spec.maps.size(); ++m) {
    for (const size_t column : columns.mapped[m]) {
      std::visit([&](const auto& map) { map.AddNeeds(needs[column]); }, spec.maps[m].kind);
    }
  }
  return needs;
}

size_t MeanCount(const InputColumn& input) {
  if (input.type == ColumnType::kTimestamp) return TimeFeatureCount();
  if (input.type == ColumnType::kVector) return input.sparse ? 0 : input.width;
  return input.type == ColumnType::kNumber ? 1 : 0;
}

bool HasMissingCell(const Column& column, std::span<const double> weights) {
  if (!column.complete_means.empty()) return false;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0 && IsMissing(column.cells, row)) return true;
  }
  return false;
}

struct SummaryRows {
  std::span<const double> weights;
  double total_weight;
  size_t most_terms;
  const Watch* watch;
};

absl::StatusOr<ColumnSummary> SummarizeColumn(const InputColumn& input, const Column& column,
                                              const ColumnNeeds& needs, const SummaryRows& rows,
                                              MemoryClaim& memory) {
  RETURN_IF_ERROR(StillWanted(rows.watch));
  ColumnSummary summary;
  for (const TermRules& rules : needs.terms) {
    ASSIGN_OR_RETURN(summary.tallies.emplace_back(),
                     TallyTerms(column, rules, rows.weights, rows.most_terms, rows.watch, memory));
  }
  if (input.type == ColumnType::kText || input.sparse) return summary;
  if (input.type == ColumnType::kCategory) {
    const auto& cells = std::get<Strings>(column.cells);
    constexpr double kBytesInLevel = 200;  // its count, and its entries in a tally and a vocabulary
    double bytes = 0;
    for (const std::string& level : cells.dictionary) bytes += kBytesInLevel + 2.0 * level.size();
    RETURN_IF_ERROR(memory.Resize(bytes));
    const Levels levels = CountLevels(cells, rows.weights);
    summary.tallies = {TallyOf(levels)};
    summary.has_missing = levels.has_missing;
    return summary;
  }
  summary.means.resize(MeanCount(input));
  summary.weights.resize(summary.means.size());
  summary.has_missing = HasMissingCell(column, rows.weights);
  if (input.type == ColumnType::kTimestamp) {
    SummarizeTimes(std::get<Integers>(column.cells), rows.weights, summary);
  } else if (!column.complete_means.empty()) {
    std::ranges::copy(column.complete_means, summary.means.begin());
    std::ranges::fill(summary.weights, rows.total_weight);
  } else {
    PresentMeans(column.cells, rows.weights, summary.means, summary.weights);
  }
  if (needs.range) {
    NumberRange range{summary.least, summary.most};
    WidenRange(std::get<Numbers>(column.cells).values, rows.weights, range);
    std::tie(summary.least, summary.most) = std::pair(range.least, range.most);
  }
  if (needs.quantiles) {
    MemoryClaim sorted = ClaimOn(rows.watch);
    RETURN_IF_ERROR(sorted.Resize(40.0 * rows.weights.size()));
    summary.quantiles =
        QuantileSketch::Of(AxisValues(column.cells, TimePart::kUnspecified), rows.weights);
  }
  return summary;
}

}  // namespace

absl::StatusOr<AllColumns> AllColumns::Of(const FeatureSpec& spec, const Schema& inputs) {
  AllColumns all;
  std::map<std::string, size_t> positions;
  const auto add = [&](const InputColumn& column) {
    positions.emplace(column.name, all.schema.size());
    all.schema.push_back(column);
    all.names.push_back(column.name);
  };
  const auto position_of = [&](const std::string& name) {
    const auto found = positions.find(name);
    return found == positions.end() ? all.schema.size() : found->second;
  };
  std::ranges::for_each(inputs, add);
  for (const DerivedColumn& derived : spec.derived) {
    all.derivations.push_back({derived.operation, position_of(derived.left),
                               position_of(derived.right.empty() ? derived.left : derived.right)});
    if (!all.derivations.back().Suits(all.schema)) {
      return InvalidArgument("the operands of {} are not suitable inputs", Quoted(derived.name));
    }
    add({derived.name, ColumnType::kNumber});
  }
  all.replaced.resize(all.schema.size());
  for (const FeatureMapSpec& map : spec.maps) {
    const bool replaces =
        std::visit([](const auto& any) { return any.kReplacesDefault; }, map.kind);
    std::vector<size_t>& columns = all.mapped.emplace_back();
    for (const std::string& name : map.columns) {
      const size_t column = columns.emplace_back(position_of(name));
      if (column == all.schema.size() || !map.Takes(all.schema[column].type)) {
        return InvalidArgument("{} is not an input that its map can take", Quoted(name));
      }
      if (replaces) all.replaced[column] = true;
    }
  }
  return all;
}

absl::StatusOr<TableSummary> Summarize(const FeatureSpec& spec, const Schema& schema,
                                       const Table& inputs, std::span<const double> weights,
                                       const Limits& limits, const Watch* watch) {
  ASSIGN_OR_RETURN(const AllColumns all, AllColumns::Of(spec, schema));
  MemoryClaim derived = ClaimOn(watch);
  RETURN_IF_ERROR(derived.Resize(8.0 * inputs.rows() * all.derivations.size()));
  MapInputs columns{inputs, all.names};
  for (const Derivation& derivation : all.derivations) RETURN_IF_ERROR(Derive(derivation, columns));
  const std::vector<ColumnNeeds> needs = NeedsOf(spec, all);
  TableSummary summary{std::reduce(weights.begin(), weights.end())};
  std::vector<absl::StatusOr<ColumnSummary>> results(needs.size());
  std::vector<MemoryClaim> claims(needs.size());
  ParallelFor(results.size(), [&](size_t c) {
    claims[c] = ClaimOn(watch);
    results[c] = SummarizeColumn(all.schema[c], columns.column(c), needs[c],
                                 {weights, summary.weight, limits.features, watch}, claims[c]);
  });
  for (absl::StatusOr<ColumnSummary>& result : results) {
    ASSIGN_OR_RETURN(summary.columns.emplace_back(), std::move(result));
  }
  return summary;
}

bool IsSound(const TableSummary& summary, const FeatureSpec& spec, const Schema& schema) {
  const absl::StatusOr<AllColumns> all = AllColumns::Of(spec, schema);
  if (!all.ok() || summary.columns.size() != all->schema.size()) return false;
  const std::vector<ColumnNeeds> needs = NeedsOf(spec, *all);
  const auto is_weight = [](double weight) { return weight >= 0 && std::isfinite(weight); };
  for (size_t c = 0; c < needs.size(); ++c) {
    const ColumnSummary& column = summary.columns[c];
    const bool category = all->schema[c].type == ColumnType::kCategory;
    const bool no_range = column.least == HUGE_VAL && column.most == -HUGE_VAL;
    if (column.means.size() != MeanCount(all->schema[c]) || !AllFinite(column.means) ||
        column.weights.size() != column.means.size() ||
        !std::ranges::all_of(column.weights, is_weight) ||
        !(no_range ||
          (column.least <= column.most && AllFinite(std::array{column.least, column.most}))) ||
        column.tallies.size() != (category ? 1 : needs[c].terms.size()) ||
        !column.quantiles.IsSound() ||
        !std::ranges::all_of(column.tallies, [](const Tally& tally) { return IsSound(tally); })) {
      return false;
    }
  }
  return is_weight(summary.weight);
}

void MergeSummaries(TableSummary& summary, TableSummary other) {
  summary.weight += other.weight;
  for (size_t c = 0; c < summary.columns.size(); ++c) {
    ColumnSummary& column = summary.columns[c];
    ColumnSummary& added = other.columns[c];
    for (size_t j = 0; j < column.means.size(); ++j) {
      if (added.weights[j] == 0) continue;
      column.weights[j] += added.weights[j];
      column.means[j] =
          std::lerp(column.means[j], added.means[j], added.weights[j] / column.weights[j]);
    }
    column.least = std::min(column.least, added.least);
    column.most = std::max(column.most, added.most);
    column.quantiles.Merge(added.quantiles);
    column.phases |= added.phases;
    column.has_missing |= added.has_missing;
    for (size_t t = 0; t < column.tallies.size(); ++t) {
      MergeTallies(column.tallies[t], std::move(added.tallies[t]));
    }
  }
}

}  // namespace linserve
