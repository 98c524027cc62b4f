#include "core/design/orderings.h"

#include "core/features/feature_state.h"

namespace linserve {
namespace {

// `later` belongs to a larger value of the column than `earlier`.
void AddOrdering(double direction, Index earlier, Index later, std::vector<Ordering>& orderings) {
  if (direction > 0) orderings.push_back({.above = later, .below = earlier});
  if (direction < 0) orderings.push_back({.above = earlier, .below = later});
}

}  // namespace

// A table rises along an axis if it does so at each slot of the others, since it is straight
// between them.
std::vector<Ordering> OrderingsOfTable(const FeatureSpec& spec, const Grid& grid, ColumnNames names,
                                       Index first) {
  std::vector<Ordering> orderings;
  for (size_t a = 0; a < grid.axes.size(); ++a) {
    const double direction = spec.DirectionOf(names[grid.axes[a]->column]);
    const size_t cells = direction == 0 ? 0 : grid.cells();
    for (size_t cell = 0; cell < cells; ++cell) {
      if (grid.SlotOf(cell, a) + 1 >= grid.axes[a]->value_slots()) continue;
      AddOrdering(direction, first + static_cast<Index>(cell),
                  first + static_cast<Index>(cell + grid.Stride(a)), orderings);
    }
  }
  return orderings;
}

std::vector<Ordering> AllOrderings(const FeatureSpec& spec, const FeatureSet& features) {
  std::vector<Ordering> orderings;
  if (!spec.has_directions()) return orderings;
  const ColumnNames names = features.state().columns;
  for (const Term& term : features.terms()) {
    const auto first = static_cast<Index>(term.first);
    if (const auto* number = std::get_if<NumberMap>(term.map))
      AddOrdering(spec.DirectionOf(names[number->column]), -1, first, orderings);
    std::ranges::copy(OrderingsOfTable(spec, term.grid, names, first),
                      std::back_inserter(orderings));
  }
  return orderings;
}

absl::StatusOr<std::vector<Ordering>> OrderingsOf(const FeatureSpec& spec,
                                                  const FeatureSet& features) {
  std::vector<Ordering> orderings = AllOrderings(spec, features);
  const auto width = static_cast<Index>(features.width());
  if (!spec.has_directions() ||
      (width <= kMostOrderedFeatures && orderings.size() <= kMostOrderings))
    return orderings;
  return ResourceExhausted(
      "a monotone fit takes at most {} features and {} constraints, and this one has {} and {}",
      kMostOrderedFeatures, kMostOrderings, width, orderings.size());
}

}  // namespace linserve
