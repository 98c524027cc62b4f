#include "core/data/tally.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace linserve {

Tally TallyOf(const Levels& levels) {
  Tally tally;
  tally.reserve(levels.names.size());
  for (size_t i = 0; i < levels.names.size(); ++i) {
    tally.emplace_back(levels.names[i], levels.counts[i]);
  }
  std::sort(tally.begin(), tally.end());
  return tally;
}

void MergeTallies(Tally& tally, Tally other) {
  Tally merged;
  merged.reserve(std::max(tally.size(), other.size()));
  auto next = other.begin();
  for (auto& entry : tally) {
    while (next != other.end() && next->first < entry.first) merged.push_back(std::move(*next++));
    if (next != other.end() && next->first == entry.first) entry.second += (next++)->second;
    merged.push_back(std::move(entry));
  }
  std::move(next, other.end(), std::back_inserter(merged));
  tally = std::move(merged);
}

bool IsSound(const Tally& tally) {
  for (size_t i = 0; i < tally.size(); ++i) {
    if (i > 0 && tally[i - 1].first >= tally[i].first) return false;
    if (!(tally[i].second > 0) || std::isinf(tally[i].second)) return false;
  }
  return true;
}

Strings CellsOf(const Tally& tally) {
  std::vector<std::string> dictionary;
  dictionary.reserve(tally.size());
  for (const auto& entry : tally) dictionary.push_back(entry.first);
  std::vector<int32_t> codes(tally.size());
  std::iota(codes.begin(), codes.end(), 0);
  return {std::move(dictionary), std::move(codes)};
}

}  // namespace linserve
