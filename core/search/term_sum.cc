#include "core/search/term_sum.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace linserve::gam {
namespace {

template <typename T>
std::vector<T> SortedUnion(std::vector<T> a, const std::vector<T>& b) {
  a.insert(a.end(), b.begin(), b.end());
  std::ranges::sort(a);
  a.erase(std::unique(a.begin(), a.end()), a.end());
  return a;
}

// An axis on which both tables' values along their axis `a` can be written.
Axis CommonAxis(const FittedTable& first, const FittedTable& second, size_t a) {
  Axis axis = first.axes[a];
  const Axis& other = second.axes[a];
  axis.missing_slot |= other.missing_slot;
  if (axis.kind == AxisKind::kLevels) {
    const bool all = axis.listed.empty() || other.listed.empty();
    axis.listed = SortedUnion(axis.listed, other.listed);
    if (all || axis.listed.size() + 1 >= axis.levels.size()) axis.listed.clear();
    return axis;
  }
  axis.kind = AxisKind::kKnots;
  axis.points = SortedUnion(axis.points, other.points);
  for (const FittedTable* table : {&first, &second}) {
    if (table->axes[a].kind == AxisKind::kBins)
      axis.points = SortedUnion(axis.points, table->ramps[a]);
  }
  return axis;
}

// Where each slot of the `finer` axis lies on `axis`.
std::vector<AxisPosition> SlotsOn(const Axis& axis, const Axis& finer) {
  std::vector<AxisPosition> positions(finer.value_slots());
  if (axis.kind == AxisKind::kLevels) {
    for (int32_t level = 0; std::cmp_less(level, axis.levels.size()); ++level)
      positions[finer.SlotOfLevel(level)] = {.slot = axis.SlotOfLevel(level)};
  } else {
    axis.Locate(Numbers{finer.points}, 0, positions);
  }
  if (finer.missing_slot)
    positions.push_back(
        {.slot = axis.missing_slot ? static_cast<int32_t>(axis.value_slots()) : -1});
  return positions;
}

}  // namespace

void Refine(FittedTable& table, size_t a, const Axis& finer) {
  const std::vector<AxisPosition> positions = SlotsOn(table.axes[a], finer);
  const auto slots = static_cast<Index>(table.axes[a].slots());
  Index stride = 1;
  for (size_t later = a + 1; later < table.axes.size(); ++later)
    stride *= static_cast<Index>(table.axes[later].slots());
  for (Matrix* values : {&table.values, &table.errors}) {
    const Index blocks = values->rows() / slots / stride;
    Matrix refined = Matrix::Zero(blocks * std::ssize(positions) * stride, values->cols());
    for (Index i = 0; i < blocks * std::ssize(positions); ++i) {
      const auto [slot, share] = positions[i % std::ssize(positions)];
      if (slot < 0) continue;
      const Index first = (i / std::ssize(positions) * slots + slot) * stride;
      auto own = refined.middleRows(i * stride, stride);
      own = values->middleRows(first, stride);
      if (share > 0) own += share * (values->middleRows(first + stride, stride) - own);
    }
    *values = std::move(refined);
  }
  table.axes[a] = finer;
}

bool SameSlots(const Axis& a, const Axis& b) {
  return a.column == b.column && a.kind == b.kind && a.part == b.part && a.points == b.points &&
         a.listed == b.listed && a.missing_slot == b.missing_slot;
}

void TermSum::Scale(double factor) {
  intercepts *= factor;
  for (Kept& map : kept) map.coefficients *= factor;
  for (FittedTable& table : tables) table.values *= factor;
  if (factor == 0)
    std::erase_if(tables, [](const FittedTable& table) { return !table.is_curve(); });
}

void TermSum::Add(FittedTable table) {
  const auto same = std::ranges::find_if(tables, [&](const FittedTable& other) {
    return other.variables == table.variables && other.derived_name == table.derived_name;
  });
  if (same == tables.end()) {
    tables.push_back(std::move(table));
    return;
  }
  for (size_t a = 0; a < table.axes.size(); ++a) {
    if (SameSlots(same->axes[a], table.axes[a])) continue;
    const Axis common = CommonAxis(*same, table, a);
    Refine(*same, a, common);
    Refine(table, a, common);
  }
  same->values += table.values;
}

TermSum TermSum::Mix(TermSum a, TermSum b, double share) {
  a.Scale(1 - share);
  b.Scale(share);
  a.intercepts += b.intercepts;
  for (size_t m = 0; m < a.kept.size(); ++m) a.kept[m].coefficients += b.kept[m].coefficients;
  for (FittedTable& table : b.tables) a.Add(std::move(table));
  return a;
}

std::vector<uint32_t> TermSum::StrongestVariables() const {
  std::vector<std::pair<double, uint32_t>> ranked;
  for (const FittedTable& curve : tables) {
    if (!curve.is_curve()) continue;
    auto& [weakness, variable] = ranked.emplace_back(0, curve.variables[0]);
    for (const FittedTable& table : tables)
      weakness -= std::ranges::count(table.variables, variable) > 0 ? table.strength : 0;
  }
  std::ranges::sort(ranked);
  std::vector<uint32_t> variables(ranked.size());
  std::ranges::transform(ranked, variables.begin(), &std::pair<double, uint32_t>::second);
  return variables;
}

}  // namespace linserve::gam
