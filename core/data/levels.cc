#include "core/data/levels.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "core/data/level_index.h"
#include "core/data/spelling.h"

namespace linserve {
namespace {

// Orders shortest forms by value, exactly for 64-bit integers, with other strings last.
std::pair<double, int64_t> ValueKey(std::string_view text) {
  int64_t whole = 0;
  std::from_chars(text.data(), text.data() + text.size(), whole);
  const double value = ParseNumber(text).value_or(std::nan(""));
  return {std::isnan(value) ? std::numeric_limits<double>::infinity() : value, whole};
}

}  // namespace

Levels CountLevels(const Strings& cells, std::span<const double> weights) {
  std::vector<double> by_code(cells.dictionary.size() + 1);
  for (size_t row = 0; row < weights.size(); ++row) {
    by_code[cells.codes[row] + 1] += RowsStoodFor(weights[row]);
  }
  Levels levels{.positions = std::vector<int32_t>(cells.dictionary.size(), -1),
                .has_missing = by_code[0] > 0};
  absl::flat_hash_map<std::string_view, int32_t, std::hash<std::string_view>> known;
  known.reserve(by_code.size() - std::ranges::count(by_code, 0));
  for (size_t code = 0; code < cells.dictionary.size(); ++code) {
    if (by_code[code + 1] == 0) continue;
    const auto [entry, added] =
        known.try_emplace(cells.dictionary[code], static_cast<int32_t>(known.size()));
    if (added) {
      levels.names.push_back(entry->first);
      levels.counts.push_back(0);
    }
    levels.positions[code] = entry->second;
    levels.counts[entry->second] += by_code[code + 1];
  }
  return levels;
}

Levels SortedLevels(const Strings& cells, std::span<const double> weights, bool numeric) {
  const Levels found = CountLevels(cells, weights);
  std::vector<std::pair<double, int64_t>> keys(found.names.size());
  if (numeric) std::ranges::transform(found.names, keys.begin(), ValueKey);
  std::vector<int32_t> order(found.names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t i) { return std::pair(keys[i], found.names[i]); });

  Levels sorted = found;
  std::vector<int32_t> ranks(order.size());
  for (size_t rank = 0; rank < order.size(); ++rank) {
    ranks[order[rank]] = static_cast<int32_t>(rank);
    sorted.names[rank] = found.names[order[rank]];
    sorted.counts[rank] = found.counts[order[rank]];
  }
  for (int32_t& position : sorted.positions) position = position < 0 ? -1 : ranks[position];
  return sorted;
}

std::vector<double> RowsPresent(std::span<const double> weights) {
  std::vector<double> present(weights.size());
  std::ranges::transform(weights, present.begin(),
                         [](double weight) { return weight > 0 ? 1 : 0; });
  return present;
}

Strings SpelledAsLabels(const Strings& cells, std::span<const std::string> labels, bool numeric) {
  const auto is_label = [&](const std::string& text) {
    return FindLabel(labels, numeric, text).has_value();
  };
  if (std::ranges::all_of(cells.dictionary, is_label)) return cells;
  const LevelIndex index(labels);
  std::vector<std::string> dictionary(cells.dictionary.begin(), cells.dictionary.end());
  std::vector<bool> missing(dictionary.size());
  for (size_t i = 0; i < dictionary.size(); ++i) {
    const int32_t label = index.Find(dictionary[i]);
    if (label >= 0) dictionary[i] = labels[label];
    missing[i] = label == kMissingLevel;
  }
  std::vector<int32_t> codes(cells.codes.begin(), cells.codes.end());
  std::ranges::replace_if(
      codes, [&](int32_t code) { return code >= 0 && missing[code]; }, -1);
  return {std::move(dictionary), std::move(codes)};
}

std::optional<size_t> FindLabel(std::span<const std::string> labels, bool numeric,
                                std::string_view label) {
  const std::string spelled = numeric ? ShortestForm(label) : std::string(label);
  const auto found = numeric ? std::ranges::lower_bound(labels, ValueKey(spelled), {}, ValueKey)
                             : std::ranges::lower_bound(labels, spelled);
  if (found == labels.end() || *found != spelled) return std::nullopt;
  return found - labels.begin();
}

}  // namespace linserve
