#include "core/design/orderings.h"

#include "core/features/feature_state.h"

namespace linserve {
namespace {

// `later` belongs to a larger value of the column than `earlier`.
void AddOrdering(double direction, Index earlier, Index later, std::vector<Ordering>& orderings) {
  if (direction > 0) orderings.push_back({.above = later, .below = earlier});
  if (direction < 0) orderings.push_back({.above = earlier, .below = later});
}

// A table rises along an axis if it does so at each slot of the other, since it is straight
// between.
void AddTableOrderings(const FeatureSpec& spec, const TablesMap& map, ColumnNames names,
                       Index first, std::vector<Ordering>& orderings) {
  for (const TableTerm& term : map.terms) {
    const Axis& outer = map.axes[term.first];
    const Axis* inner = term.second ? &map.axes[*term.second] : nullptr;
    const size_t stride = inner == nullptr ? 1 : inner->slots();
    for (size_t j = 0; j < map.WidthOf(term); ++j, ++first) {
      if (j / stride + 1 < outer.value_slots()) {
        AddOrdering(spec.DirectionOf(names[outer.column]), first,
                    first + static_cast<Index>(stride), orderings);
      }
      if (inner != nullptr && j % stride + 1 < inner->value_slots()) {
        AddOrdering(spec.DirectionOf(names[inner->column]), first, first + 1, orderings);
      }
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Ordering>> OrderingsOf(const FeatureSpec& spec,
                                                  const FeatureSet& features) {
  std::vector<Ordering> orderings;
  if (!spec.has_directions()) return orderings;
  const FeatureState& state = features.state();
  Index first = 0;
  for (const FeatureMap& map : state.maps) {
    if (const auto* number = std::get_if<NumberMap>(&map)) {
      AddOrdering(spec.DirectionOf(state.columns[number->column]), -1, first, orderings);
    } else if (const auto* tables = std::get_if<TablesMap>(&map)) {
      AddTableOrderings(spec, *tables, state.columns, first, orderings);
    }
    first += static_cast<Index>(WidthOf(map));
  }
  if (first <= kMostOrderedFeatures && orderings.size() <= kMostOrderings) return orderings;
  return ResourceExhausted(
      "a monotone fit takes at most {} features and {} constraints, and this one has {} and {}",
      kMostOrderedFeatures, kMostOrderings, first, orderings.size());
}

}  // namespace linserve
