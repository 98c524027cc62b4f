#include "core/train/new_levels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

// The levels of one column in one map, which come before its slot for missing cells.
struct LevelList {
  Vocabulary* levels;
  bool* has_missing;
};

std::vector<LevelList> ListsOf(FeatureState& state, size_t column, bool with_tables) {
  std::vector<LevelList> lists;
  for (FeatureMap& map : state.maps) {
    if (auto* one_hot = std::get_if<OneHotMap>(&map); one_hot && one_hot->column == column) {
      lists.push_back({&one_hot->levels, &one_hot->missing_level});
    }
    auto* tables = std::get_if<TablesMap>(&map);
    if (tables == nullptr || !with_tables) continue;
    for (Axis& axis : tables->axes) {
      if (axis.column == column) lists.push_back({&axis.levels, &axis.missing_slot});
    }
  }
  return lists;
}

// New levels go last, so that the reference level stays.
void Grow(const LevelList& list, const Levels& seen) {
  std::vector<std::string> names = list.levels->entries();
  *list.has_missing |= seen.has_missing;
  for (const std::string_view name : seen.names) {
    const int32_t level = list.levels->FindLevel(name);
    if (level == kUnseenLevel) names.emplace_back(name);
    *list.has_missing |= level == kMissingLevel;
  }
  if (names.size() > list.levels->size()) *list.levels = Vocabulary(std::move(names));
}

void WidenRange(const Numbers& cells, std::span<const double> weights, NumberRange& range) {
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0 || std::isnan(cells.values[row])) continue;
    range = {std::min(range.least, cells.values[row]), std::max(range.most, cells.values[row])};
  }
}

// Only a slot for missing cells moves, since it stays last.
size_t SlotNow(size_t slot, size_t values_before, size_t values_now) {
  return slot < values_before ? slot : values_now;
}

void AddPlaces(const TablesMap& before, const TablesMap& now, size_t first,
               std::vector<Index>& places) {
  const auto slot_now = [&](uint32_t axis, size_t slot) {
    return SlotNow(slot, before.axes[axis].value_slots(), now.axes[axis].value_slots());
  };
  for (const TableTerm& term : before.terms) {
    const size_t stride = term.second ? before.axes[*term.second].slots() : 1;
    for (size_t j = 0; j < before.WidthOf(term); ++j) {
      size_t place = slot_now(term.first, j / stride);
      if (term.second) {
        place = place * now.axes[*term.second].slots() + slot_now(*term.second, j % stride);
      }
      places.push_back(static_cast<Index>(first + place));
    }
    first += now.WidthOf(term);
  }
}

std::vector<Index> PlacesIn(const FeatureState& before, const FeatureState& now) {
  std::vector<Index> places;
  for (size_t m = 0, first = 0; m < before.maps.size(); first += WidthOf(now.maps[m++])) {
    if (const auto* tables = std::get_if<TablesMap>(&before.maps[m])) {
      AddPlaces(*tables, std::get<TablesMap>(now.maps[m]), first, places);
      continue;
    }
    const auto* one_hot = std::get_if<OneHotMap>(&before.maps[m]);
    for (size_t j = 0; j < WidthOf(before.maps[m]); ++j) {
      const size_t place =
          one_hot == nullptr
              ? j
              : SlotNow(j, one_hot->levels.size(), std::get<OneHotMap>(now.maps[m]).levels.size());
      places.push_back(static_cast<Index>(first + place));
    }
  }
  return places;
}

}  // namespace

absl::StatusOr<GrownFeatures> WithNewLevels(const Model& model, const Table& inputs,
                                            std::span<const double> weights, const Limits& limits) {
  Schema schema = model.schema;
  FeatureState state = model.features.state();
  for (size_t c = 0; c < schema.size(); ++c) {
    InputColumn& input = schema[c];
    const Cells& cells = inputs.columns()[c].cells;
    if (const auto* numbers = std::get_if<Numbers>(&cells); numbers && input.range) {
      WidenRange(*numbers, weights, *input.range);
    }
    if (input.type != ColumnType::kCategory) continue;
    const Levels seen = SortedLevels(std::get<Strings>(cells), weights, input.numeric_levels);
    // The search gave its pairs only the levels that it had evidence for.
    for (const LevelList& list : ListsOf(state, c, !model.spec.features.automatic)) {
      Grow(list, seen);
      input.level_count = std::max(input.level_count, list.levels->size());
      if (*list.has_missing) std::erase(state.complete, c);
    }
    if (input.level_count <= limits.levels) continue;
    return Refusal(FaultReason::kTooManyLevels, "column {} has {} levels, and the limit is {}",
                   Quoted(input.name), input.level_count, limits.levels)
        .In(input.name);
  }
  for (FeatureMap& map : state.maps) {
    auto* tables = std::get_if<TablesMap>(&map);
    if (tables == nullptr) continue;
    for (TableTerm& term : tables->terms) term.errors.clear();
  }
  const FeatureSet features(std::move(state));
  if (features.width() > limits.features) {
    return Refusal(FaultReason::kTooManyFeatures,
                   "with the new levels there are {} features, and the limit is {}",
                   features.width(), limits.features);
  }
  return GrownFeatures{std::move(schema), features,
                       PlacesIn(model.features.state(), features.state())};
}

}  // namespace linserve
