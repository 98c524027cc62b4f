#include "core/train/new_levels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/features/feature_state.h"
#include "core/features/means.h"

namespace linserve {
namespace {

std::vector<Axis*> AxesOfCategory(FeatureState& state, size_t column, bool with_interactions) {
  std::vector<Axis*> axes;
  for (FeatureMap& map : state.maps) {
    auto* tables = std::get_if<TablesMap>(&map);
    if (tables == nullptr || !(with_interactions || tables->is_category())) continue;
    for (Axis& axis : tables->axes) {
      if (axis.column == column) axes.push_back(&axis);
    }
  }
  return axes;
}

// New levels go last, so that the reference level stays.
void Grow(Axis& axis, const Levels& seen) {
  std::vector<std::string> names = axis.levels.entries();
  axis.missing_slot |= seen.has_missing;
  for (const std::string_view name : seen.names) {
    const int32_t level = axis.levels.FindLevel(name);
    if (level == kUnseenLevel) names.emplace_back(name);
    axis.missing_slot |= level == kMissingLevel;
  }
  if (names.size() > axis.levels.size()) axis.levels = Vocabulary(std::move(names));
}

// Where each earlier feature now is. Only a slot for missing cells moves, since it stays last.
std::vector<Index> PlacesIn(const FeatureSet& before, const FeatureSet& now) {
  std::vector<Index> places;
  for (size_t t = 0; t < before.terms().size(); ++t) {
    const Term& old = before.terms()[t];
    const Term& grown = now.terms()[t];
    for (size_t j = 0; j < old.width; ++j) {
      size_t place = old.is_table() ? 0 : j;
      for (size_t a = 0; a < old.grid.axes.size(); ++a) {
        const Axis& axis = *grown.grid.axes[a];
        const size_t slot = old.grid.SlotOf(j, a);
        place = place * axis.slots() +
                (slot < old.grid.axes[a]->value_slots() ? slot : axis.value_slots());
      }
      places.push_back(static_cast<Index>(grown.first + place));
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
      WidenRange(numbers->values, weights, *input.range);
    }
    if (input.type != ColumnType::kCategory) continue;
    const Levels seen = SortedLevels(std::get<Strings>(cells), weights, input.numeric_levels);
    // The search gave its pairs only the levels that it had evidence for.
    for (Axis* axis : AxesOfCategory(state, c, !model.spec.features.automatic)) {
      Grow(*axis, seen);
      input.level_count = std::max(input.level_count, axis->levels.size());
      if (axis->missing_slot) std::erase(state.complete, c);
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
  return GrownFeatures{std::move(schema), features, PlacesIn(model.features, features)};
}

}  // namespace linserve
