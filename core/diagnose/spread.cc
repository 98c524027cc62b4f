#include "core/diagnose/spread.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "core/design/design_memory.h"
#include "core/linalg/parallel.h"
#include "core/model/distributions.h"

// The model is a product of one factor for each chosen input, by its levels or its quantiles. It is
// fitted to the roots of the residuals' sizes, which are nearly symmetric and tame a wild row.
namespace linserve {
namespace {

constexpr size_t kMostSpreadInputs = 200;
constexpr size_t kMostSpreadTerms = 8;
constexpr size_t kFewestRowsInLevel = 10;  // rarer levels share one factor

// One input, or the prediction, cut into bins.
struct Binned {
  SpreadTerm term;
  // Each row's: a point or a level, and after those a missing cell and then any other level.
  std::vector<uint16_t> bins;
  Eigen::ArrayXd factors;  // of the roots, one a bin
};

void BinNumbers(const std::vector<double>& values, Binned& binned) {
  constexpr size_t kValuesForEdges = 1000;
  std::vector<double> sorted;
  for (size_t i = 0; i < values.size(); i += values.size() / kValuesForEdges + 1) {
    if (!std::isnan(values[i])) sorted.push_back(values[i]);
  }
  std::ranges::sort(sorted);
  const size_t step = sorted.size() / std::clamp<size_t>(values.size() / 50, 2, 10) + 1;
  std::vector<double> tops;  // the greatest value in each bin
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::upper_bound(first, sorted.end(),
                                      first[std::min<size_t>(step, sorted.end() - first) - 1]);
    binned.term.points.push_back(first[(end - first) / 2]);
    tops.push_back(end[-1]);
    first = end;
  }
  const size_t count = tops.size();
  if (count > 0) tops.pop_back();
  for (const double value : values) {
    const size_t bin = std::ranges::count_if(tops, [&](double top) { return top < value; });
    binned.bins.push_back(std::isnan(value) ? count : bin);
  }
  binned.factors.setOnes(static_cast<Index>(count) + 2);
}

void BinLevels(const Strings& cells, std::span<const Residual> rows, Binned& binned) {
  struct Level {
    size_t rows = 0;
    int32_t bin = -1;
  };
  absl::flat_hash_map<std::string_view, size_t, std::hash<std::string_view>> places;
  std::vector<Level> levels;
  std::vector<size_t> place_of_row(rows.size());
  std::vector<std::string> common;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (cells.codes[rows[i].row] < 0) continue;
    const std::string& name = cells.dictionary[cells.codes[rows[i].row]];
    place_of_row[i] = places.try_emplace(name, places.size()).first->second;
    levels.resize(places.size());
    if (++levels[place_of_row[i]].rows != kFewestRowsInLevel) continue;
    levels[place_of_row[i]].bin = static_cast<int32_t>(common.size());
    common.push_back(name);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool missing = cells.codes[rows[i].row] < 0;
    const int32_t bin = missing ? -1 : levels[place_of_row[i]].bin;
    binned.bins.push_back(bin >= 0 ? bin : common.size() + (missing ? 0 : 1));
  }
  binned.factors.setOnes(std::ssize(common) + 2);
  binned.term.levels = Vocabulary(std::move(common));
}

// How the bins' mean roots differ.
struct BinEffects {
  Eigen::ArrayXd factors;  // shrunk towards 1 by empirical Bayes
  double p_value = 1;
  double strength = 0;  // standard deviations above chance
};

BinEffects MeasureBins(const Binned& binned, const Eigen::ArrayXd& roots) {
  Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(binned.factors.size());
  Eigen::ArrayXd sums = counts;
  Eigen::ArrayXd squares = counts;
  for (Index i = 0; i < roots.size(); ++i) {
    counts[binned.bins[i]] += 1;
    sums[binned.bins[i]] += roots[i];
    squares[binned.bins[i]] += roots[i] * roots[i];
  }
  BinEffects effects{.factors = Eigen::ArrayXd::Ones(counts.size())};
  const double rows = roots.size();
  const double freedom = (counts > 0).count() - 1.0;
  const double mean = sums.sum() / rows;
  if (freedom < 1 || rows < 2 * kFewestRowsInLevel || !(mean > 0)) return effects;
  // A bin that is fitted exactly still gets a thousandth of the usual residual.
  const Eigen::ArrayXd means = (counts > 0).select(sums / counts, mean).max(0.03 * mean);
  const double noise = std::max(
      ((squares - sums.square() / counts.max(1)) / means.square()).sum() / (rows - freedom - 1),
      1e-6);
  const double chi_squared = (counts * (means / mean - 1).square()).sum() / noise;
  effects.p_value = FTestPValue(chi_squared / freedom, freedom, rows - freedom - 1);
  effects.strength = (chi_squared - freedom) / std::sqrt(2 * freedom);
  const Eigen::ArrayXd logs = (means / mean).log();
  const double variance = std::max(0.0, (counts * logs.square()).sum() - freedom * noise) /
                          (rows - counts.square().sum() / rows);
  effects.factors = (logs * counts * variance / (counts * variance + noise)).exp();
  return effects;
}

// Fits each chosen term in turn to what the others leave. `roots` are divided by all their factors.
void Backfit(const std::vector<Binned*>& chosen, Eigen::ArrayXd& roots) {
  constexpr int kSweeps = 6;
  for (int sweep = 0; sweep < (chosen.size() > 1 ? kSweeps : 1); ++sweep) {
    for (Binned* binned : chosen) {
      roots *= binned->factors(binned->bins);
      binned->factors = MeasureBins(*binned, roots).factors;
      roots /= binned->factors(binned->bins);
    }
  }
}

// The inputs, and last the prediction.
std::vector<Binned> BinInputs(const TrainingData& data, const std::vector<size_t>& columns,
                              std::span<const Residual> rows) {
  std::vector<Binned> all(columns.size() + 1);
  ParallelFor(all.size(), [&](size_t c) {
    const Cells* cells = c < columns.size() ? &data.inputs.columns()[columns[c]].cells : nullptr;
    if (cells != nullptr) all[c].term.column = columns[c];
    if (const auto* strings = std::get_if<Strings>(cells)) return BinLevels(*strings, rows, all[c]);
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](const Residual& row) {
      return cells == nullptr ? row.prediction : OrderedCell(*cells, row.row);
    });
    BinNumbers(values, all[c]);
  });
  return all;
}

}  // namespace

Spread FitSpread(const TrainingData& data, std::span<const Residual> residuals) {
  std::vector<size_t> columns;
  for (size_t c = 0; c < data.schema.size() && columns.size() < kMostSpreadInputs; ++c) {
    const ColumnType type = data.schema[c].type;
    if (type != ColumnType::kText && type != ColumnType::kVector) columns.push_back(c);
  }
  std::vector<Residual> rows(std::min<size_t>(
      {residuals.size(), 20'000, static_cast<size_t>(kMostSpreadCells) / (columns.size() + 1)}));
  Eigen::ArrayXd roots(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = residuals[i * residuals.size() / rows.size()];
    roots[static_cast<Index>(i)] = std::sqrt(std::abs(rows[i].value));
  }
  std::vector<Binned> all = BinInputs(data, columns, rows);
  std::vector<Binned*> chosen;
  while (chosen.size() < kMostSpreadTerms) {
    std::vector<BinEffects> effects(all.size());
    ParallelFor(all.size(), [&](size_t c) {
      if (std::ranges::count(chosen, &all[c]) == 0) effects[c] = MeasureBins(all[c], roots);
      if (!(effects[c].p_value < 0.01 / static_cast<double>(all.size()))) effects[c].strength = 0;
    });
    const auto best = std::ranges::max_element(effects, {}, &BinEffects::strength);
    if (best->strength == 0) break;
    chosen.push_back(&all[best - effects.begin()]);
    Backfit(chosen, roots);
  }
  Spread spread{.uneven = !chosen.empty()};
  for (Binned* binned : chosen) {
    if (binned == &all.back()) continue;
    const Index count = binned->factors.size() - 1;
    binned->term.factors =
        Elements((binned->factors.head(count) / binned->factors[count]).square());
    spread.terms.push_back(std::move(binned->term));
  }
  return spread;
}

}  // namespace linserve
