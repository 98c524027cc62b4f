#include "core/validate/folds.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "core/base/shuffle.h"
#include "core/validate/repeats.h"

namespace linserve {
namespace {

// Folds list their rows, so their number times the rows is bounded: this is 256 MiB.
constexpr size_t kMostFoldRows = size_t{1} << 26;
constexpr int32_t kNeverHeldOut = -1;

// The fold that holds out each row of the table.
using Assignment = std::vector<int32_t>;
using Strata = std::vector<std::vector<uint32_t>>;

// The rows by class, shuffled. The only row of a class is left out, and so is always
// fitted: no model that lacks it could score it.
std::vector<std::vector<uint32_t>> ShuffledStrata(const TrainingData& data,
                                                  std::span<const uint32_t> rows, uint64_t seed) {
  std::vector<std::vector<uint32_t>> strata(std::max<size_t>(data.classes.size(), 1));
  for (const uint32_t row : rows) {
    strata[data.classes.empty() ? 0 : data.ClassOf(row)].push_back(row);
  }
  std::erase_if(strata, [](const std::vector<uint32_t>& own) { return own.size() < 2; });
  std::mt19937_64 engine(seed);
  for (std::vector<uint32_t>& own : strata) ShufflePortably(own, engine);
  return strata;
}

void DealRows(const Strata& strata, size_t folds, Assignment& assignment) {
  size_t dealt = 0;
  for (const std::vector<uint32_t>& rows : strata) {
    for (const uint32_t row : rows) assignment[row] = static_cast<int32_t>(dealt++ % folds);
  }
}

void HoldOutRows(const Strata& strata, double fraction, Assignment& assignment) {
  size_t seen = 0;
  size_t held = 0;
  for (const std::vector<uint32_t>& rows : strata) {
    // Rounding the running total keeps the overall share right with many small classes.
    seen += rows.size();
    const auto due = std::max<size_t>(std::llround(fraction * static_cast<double>(seen)), 1);
    const size_t count = std::min(due - held, rows.size() - 1);
    for (size_t i = 0; i < count; ++i) assignment[rows[i]] = 0;
    held += count;
  }
}

// Copies of a row go wherever the first of them does.
void AssignRows(const TrainingData& data, const ValidationSpec& validation, size_t folds,
                Assignment& assignment) {
  const std::vector<uint32_t> originals = FindOriginals(data);
  std::vector<uint32_t> rows = data.active;
  if (!originals.empty()) std::erase_if(rows, [&](uint32_t row) { return originals[row] != row; });
  const Strata strata = ShuffledStrata(data, rows, validation.seed);
  if (validation.method == ValidationMethod::kHoldout) {
    HoldOutRows(strata, validation.holdout_fraction.value_or(0), assignment);
  } else {
    DealRows(strata, folds, assignment);
  }
  if (originals.empty()) return;
  for (const uint32_t row : data.active) assignment[row] = assignment[originals[row]];
}

// The number of active rows of each rank.
std::vector<size_t> RankSizes(const TrainingData& data, std::span<const uint32_t> ranks) {
  std::vector<size_t> sizes(std::ranges::max(ranks) + 1);
  for (const uint32_t row : data.active) ++sizes[ranks[row]];
  return sizes;
}

void AssignGroups(const TrainingData& data, const ValidationSpec& validation, size_t folds,
                  Assignment& assignment) {
  const std::vector<size_t> sizes = RankSizes(data, data.groups);
  std::vector<uint32_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 engine(validation.seed);
  ShufflePortably(order, engine);
  std::vector<int32_t> fold_of(sizes.size(), kNeverHeldOut);
  if (validation.method == ValidationMethod::kHoldout) {
    const double due = validation.holdout_fraction.value_or(0) * data.active.size();
    for (size_t i = 0, held = 0; i + 1 < order.size() && held < due; held += sizes[order[i++]]) {
      fold_of[order[i]] = 0;
    }
  } else {
    // The largest group goes to the emptiest fold.
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t group) { return sizes[group]; });
    std::set<std::pair<size_t, int32_t>> loads;
    for (size_t fold = 0; fold < folds; ++fold) loads.emplace(0, fold);
    for (const uint32_t group : order) {
      const auto [load, fold] = *loads.begin();
      loads.erase(loads.begin());
      fold_of[group] = fold;
      loads.emplace(load + sizes[group], fold);
    }
  }
  for (const uint32_t row : data.active) assignment[row] = fold_of[data.groups[row]];
}

// Cuts time into stretches of about equal rows. Each but the first is a fold.
void AssignTimes(const TrainingData& data, const ValidationSpec& validation, size_t folds,
                 Assignment& assignment) {
  const std::vector<size_t> sizes = RankSizes(data, data.times);
  const size_t rows = data.active.size();
  std::vector<int32_t> fold_of(sizes.size(), kNeverHeldOut);
  for (size_t time = 1, before = sizes[0]; time < sizes.size(); before += sizes[time++]) {
    const bool last = time + 1 == sizes.size();
    if (validation.method == ValidationMethod::kHoldout) {
      const double due = validation.holdout_fraction.value_or(0) * rows;
      if (last || rows - before < due + 0.5) fold_of[time] = 0;
    } else if (folds + 1 >= sizes.size()) {
      fold_of[time] = static_cast<int32_t>(time - 1);
    } else {
      fold_of[time] = static_cast<int32_t>(last ? folds : before * (folds + 1) / rows) - 1;
    }
  }
  for (const uint32_t row : data.active) assignment[row] = fold_of[data.times[row]];
}

Fold CollectFold(const TrainingData& data, const Assignment& assignment, int32_t number) {
  Fold fold;
  for (const uint32_t row : data.active) {
    if (assignment[row] == number) {
      fold.validation.push_back(row);
    } else if (data.times.empty() || assignment[row] < number) {
      fold.training.push_back(row);
    }
  }
  return fold;
}

size_t FoldCount(const TrainingData& data, const ValidationSpec& validation) {
  if (validation.method == ValidationMethod::kHoldout) return 1;
  const std::vector<uint32_t>& ranks = data.times.empty() ? data.groups : data.times;
  const size_t units = ranks.empty() ? data.active.size() : std::ranges::max(ranks) + 1;
  if (validation.method == ValidationMethod::kLeaveOneOut) return units;
  return std::clamp<size_t>(validation.folds.value_or(1), 1, units);
}

}  // namespace

ValidationSpec ResolveFolds(ValidationSpec validation, size_t rows) {
  // From here on a fifth of the rows tells candidates apart well enough.
  constexpr size_t kHoldoutRows = 50'000;
  if (validation.method == ValidationMethod::kUnspecified) {
    const bool holdout = validation.holdout_fraction || (!validation.folds && rows >= kHoldoutRows);
    validation.method = holdout ? ValidationMethod::kHoldout : ValidationMethod::kKFold;
  }
  if (validation.method == ValidationMethod::kKFold)
    validation.folds = validation.folds.value_or(5);
  if (validation.method == ValidationMethod::kHoldout) {
    validation.holdout_fraction = validation.holdout_fraction.value_or(0.2);
  }
  return validation;
}

absl::StatusOr<std::vector<Fold>> MakeFolds(const TrainingData& data,
                                            const ValidationSpec& validation) {
  const size_t count = FoldCount(data, validation);
  if (count > 20 && count * data.active.size() > kMostFoldRows) {
    return ResourceExhausted(
        "{} folds of {} rows are too many: above 20 folds, folds times rows may be at most {}",
        count, data.active.size(), kMostFoldRows);
  }
  Assignment assignment(data.weights().size(), kNeverHeldOut);
  if (!data.times.empty()) {
    AssignTimes(data, validation, count, assignment);
  } else if (!data.groups.empty()) {
    AssignGroups(data, validation, count, assignment);
  } else {
    AssignRows(data, validation, count, assignment);
  }
  for (const uint32_t row : data.wild_rows) assignment[row] = kNeverHeldOut;
  std::vector<Fold> folds;
  for (size_t number = 0; number < count; ++number) {
    Fold fold = CollectFold(data, assignment, static_cast<int32_t>(number));
    if (!fold.training.empty() && !fold.validation.empty()) folds.push_back(std::move(fold));
  }
  return folds;
}

double FoldBytes(const TrainingData& data, const ValidationSpec& validation) {
  // A list of rows may have twice the room that it needs.
  const double rows = data.active.size();
  return 8 * std::min<double>(FoldCount(data, validation) * rows,
                              std::max<double>(kMostFoldRows, 20 * rows)) +
         8 * rows;
}

}  // namespace linserve
