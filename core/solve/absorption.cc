#include "core/solve/absorption.h"

#include <algorithm>
#include <utility>

#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// Of a level's rows that are still kept.
struct LevelCount {
  int32_t observations = 0;  // with a repeated row as two
  int32_t positive = 0;      // the rows whose target a finite effect can fit
};

}  // namespace

bool Absorption::Covers(Index column) const {
  return std::ranges::any_of(factors, [&](const Factor& factor) {
    return column >= factor.levels.first &&
           column < factor.levels.first + Index(factor.levels.width);
  });
}

Absorption FindAbsorption(const Problem& problem, const std::vector<bool>& absorbed,
                          const std::vector<bool>& repeated) {
  const DesignMatrix& x = problem.x;
  Absorption found{.kept = std::vector<bool>(x.rows(), true)};
  std::vector<std::vector<LevelCount>> counts;
  for (const Category& block : x.categorical()) {
    if (!absorbed[block.first]) continue;
    found.factors.push_back({block});
    counts.emplace_back(block.width);
  }
  const auto count_of = [&](size_t f, Index row) -> LevelCount& {
    return counts[f][found.factors[f].levels.codes[x.block_rows()[row]]];
  };
  const auto add = [&](size_t f, Index row, int32_t sign) {
    LevelCount& count = count_of(f, row);
    count.observations += !repeated.empty() && repeated[row] ? 2 * sign : sign;
    count.positive += !problem.family.log_link || problem.responses.targets(row, 0) > 0 ? sign : 0;
  };
  ParallelFor(counts.size(), [&](size_t f) {
    for (Index row = 0; row < x.rows(); ++row) add(f, row, 1);
  });
  const auto is_alone = [](const LevelCount& count) {
    return count.observations == 1 || (count.observations > 0 && count.positive == 0);
  };
  for (size_t f = 0, settled = 0; settled < counts.size() && !x.watch().Cancelled();
       f = (f + 1) % counts.size()) {
    Absorption::Factor& factor = found.factors[f];
    ++settled;
    if (std::ranges::none_of(counts[f], is_alone)) continue;
    settled = 1;
    for (uint32_t level = 0; level < counts[f].size(); ++level) {
      const LevelCount& count = counts[f][level];
      if (is_alone(count))
        (count.positive == 0 ? factor.all_zero : factor.singletons).push_back(level);
    }
    Absorption::Removal removal{f};
    for (Index row = 0; row < x.rows(); ++row) {
      if (found.kept[row] && is_alone(count_of(f, row))) removal.rows.push_back(row);
    }
    for (const uint32_t row : removal.rows) {
      found.kept[row] = false;
      for (size_t other = 0; other < counts.size(); ++other) add(other, row, -1);
    }
    found.removals.push_back(std::move(removal));
  }
  for (size_t f = 0; f < counts.size(); ++f) {
    found.factors[f].kept_levels = std::ranges::count_if(
        counts[f], [](const LevelCount& count) { return count.observations > 0; });
  }
  return found;
}

}  // namespace linserve
