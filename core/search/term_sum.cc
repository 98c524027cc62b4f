#include "core/search/term_sum.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/features/regrid.h"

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

}  // namespace

void Refine(FittedTable& table, size_t a, const Axis& finer) {
  table.values = Regridded(table.values, table.axes, a, finer);
  table.errors = Regridded(table.errors, table.axes, a, finer);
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
