#include "core/eval/overlap.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/data/row_hash.h"
#include "core/data/take_rows.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// Rows are copied to be hashed, so many at a time.
constexpr size_t kRowsInARun = 512;

// Hoeffding's bound on the chance that `hits` of `trials` independent trials succeed, where
// `expected` of them do on average.
double ChanceOfSoMany(double hits, double expected, double trials) {
  if (hits <= expected) return 1;
  double exponent = hits * std::log(hits / expected);
  if (hits < trials) exponent += (trials - hits) * std::log((trials - hits) / (trials - expected));
  return std::exp(-exponent);
}

}  // namespace

std::vector<uint32_t> HashLabeledRows(const Table& inputs, const Matrix& targets,
                                      std::span<const uint32_t> rows) {
  std::vector<uint32_t> hashes;
  hashes.reserve(rows.size());
  for (size_t first = 0; first < rows.size(); first += kRowsInARun) {
    const auto run = rows.subspan(first, std::min(kRowsInARun, rows.size() - first));
    std::vector<Column> columns = TakeRows(inputs, run).columns();
    for (Index k = 0; k < targets.cols(); ++k) {
      std::vector<double> values(run.size());
      for (size_t i = 0; i < run.size(); ++i) values[i] = targets(run[i], k);
      columns.push_back({.name = std::to_string(k), .cells = Numbers{std::move(values)}});
    }
    for (const uint64_t hash : HashRows(columns, run.size(), CellMatch::kLoose)) {
      hashes.push_back(static_cast<uint32_t>(hash));
    }
  }
  return hashes;
}

// A fit of d coefficients to n rows looks better on them by about 2d / n of its error. That sways a
// comparison only if it has more than about n / 3d of those rows, of which a sample of 16d holds 5.
std::vector<uint32_t> HashTrainingRows(const Model& model, const Table& inputs,
                                       const Matrix& targets, std::span<const uint32_t> rows) {
  const size_t size = std::clamp<size_t>(16 * model.feature_count(), 4096, 131'072);
  const std::vector<uint32_t> sample = SampleRows(rows, size);
  std::vector<uint32_t> hashes(sample.size());
  const size_t run = std::min(sample.size() / 8 + 1, kRowsInARun);
  ParallelFor((sample.size() + run - 1) / run, [&](size_t i) {
    const auto own = std::span(sample).subspan(i * run, std::min(run, sample.size() - i * run));
    std::ranges::copy(HashLabeledRows(inputs, targets, own), &hashes[i * run]);
  });
  std::ranges::sort(hashes);
  return hashes;
}

// A permutation test. Pool the two samples. If the new rows are merely of the same kind, each copy
// of a repeated row is from training with the same chance a, and a row with c copies is in both
// samples with the chance 1 - a^c - (1 - a)^c. Rows that were trained on are in both for certain.
double CountTrainingRows(const Model& model, std::vector<uint32_t> hashes) {
  constexpr double kSignificance = 0.01;
  // So common a row is in both samples anyway, and would only loosen the bound.
  constexpr double kNearlyCertain = 0.95;
  const std::vector<uint32_t>& trained = model.row_hashes;
  const auto given = static_cast<double>(hashes.size());
  const auto kept = static_cast<double>(trained.size());
  const double a = kept / (kept + given);
  hashes.insert(hashes.end(), trained.begin(), trained.end());
  std::ranges::sort(hashes);
  double repeated = 0;
  double shared = 0;
  double expected = 0;
  for (auto first = hashes.begin(), end = first; first != hashes.end(); first = end) {
    end = std::find_if(first, hashes.end(), [&](uint32_t hash) { return hash != *first; });
    const auto copies = static_cast<double>(end - first);
    if (copies == 1) continue;
    const double chance = 1 - std::pow(a, copies) - std::pow(1 - a, copies);
    if (chance > kNearlyCertain) continue;
    const auto [from, to] = std::equal_range(trained.begin(), trained.end(), *first);
    const auto own = static_cast<double>(to - from);
    ++repeated;
    shared += own > 0 && own < copies ? 1 : 0;
    expected += chance;
  }
  if (ChanceOfSoMany(shared, expected, repeated) > kSignificance) return 0;
  const double beyond_chance = (shared - expected) / (1 - expected / repeated);
  return std::min(given, beyond_chance * static_cast<double>(model.summary.rows) / kept);
}

}  // namespace linserve
