#include "core/features/tables.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/features/category.h"

namespace linserve {
namespace {

// The bins of one column are levels, and so get a reference level in an unpenalised fit.
CategoricalBlock BinLevels(const Axis& axis, const MapInputs& inputs) {
  std::vector<AxisPosition> positions(inputs.rows());
  axis.Locate(inputs.column(axis.column).cells, 0, positions);
  std::vector<int32_t> codes(positions.size());
  std::ranges::transform(positions, codes.begin(), &AxisPosition::slot);
  return {axis.slots(), std::move(codes)};
}

// Extends a row's `count` cells and weights by one more axis, and returns how many there now are.
size_t AddAxisToEntries(AxisPosition position, uint32_t slots, size_t count, uint32_t* cells,
                        double* weights) {
  if (position.slot < 0) return 0;
  if (position.share == 0) {
    for (size_t e = 0; e < count; ++e) cells[e] = cells[e] * slots + position.slot;
    return count;
  }
  for (size_t e = count; e-- > 0;) {
    cells[2 * e] = cells[e] * slots + position.slot;
    cells[2 * e + 1] = cells[2 * e] + 1;
    weights[2 * e + 1] = weights[e] * position.share;
    weights[2 * e] = weights[e] * (1 - position.share);
  }
  return 2 * count;
}

}  // namespace

TablesMap TablesMap::Of(std::vector<Axis> axes) {
  TableTerm term{.axes = std::vector<uint32_t>(axes.size())};
  std::iota(term.axes.begin(), term.axes.end(), 0);
  return {.axes = std::move(axes), .terms = {std::move(term)}};
}

Grid TablesMap::GridOf(const TableTerm& term) const {
  Grid grid;
  for (const uint32_t a : term.axes) grid.axes.push_back(&axes[a]);
  return grid;
}

bool TablesMap::is_category() const {
  return axes.size() == 1 && axes[0].kind == AxisKind::kLevels && axes[0].listed.empty() &&
         terms.size() == 1 && terms[0].axes.size() == 1;
}

size_t TablesMap::MaxEntries() const {
  size_t total = 0;
  for (const TableTerm& term : terms) {
    size_t entries = 1;
    for (const uint32_t a : term.axes) entries *= axes[a].kind == AxisKind::kKnots ? 2 : 1;
    total += entries;
  }
  return total;
}

size_t TablesMap::width() const {
  size_t total = 0;
  for (const TableTerm& term : terms) total += GridOf(term).cells();
  return total;
}

FeatureLabel TablesMap::Label(size_t j, ColumnNames names) const {
  const TableTerm* term = terms.data();
  for (; j >= GridOf(*term).cells(); ++term) j -= GridOf(*term).cells();
  return GridOf(*term).Label(j, names);
}

bool TablesMap::Suits(const Schema& columns) const {
  if (!std::ranges::all_of(axes, [&](const Axis& axis) { return axis.Suits(columns); })) {
    return false;
  }
  double features = 0;
  for (const TableTerm& term : terms) {
    if (term.axes.empty() || term.axes.size() > kMaxAxes ||
        std::ranges::max(term.axes) >= axes.size()) {
      return false;
    }
    features += static_cast<double>(GridOf(term).cells());
  }
  return features > 0 && features <= std::numeric_limits<int32_t>::max();
}

size_t TablesMap::Bytes(const MapInputs& inputs) const {
  if (is_category()) return inputs.rows() * sizeof(int32_t);
  return inputs.rows() * (MaxEntries() * (sizeof(uint32_t) + sizeof(double)) + sizeof(uint64_t));
}

absl::Status TablesMap::Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const {
  if (is_category()) return BuildCategory(axes[0], inputs, blocks);
  if (terms.size() == 1 && terms[0].axes.size() == 1 &&
      axes[terms[0].axes[0]].kind != AxisKind::kKnots) {
    blocks.emplace_back(BinLevels(axes[terms[0].axes[0]], inputs));
    return absl::OkStatus();
  }
  const size_t run = std::min<size_t>(inputs.rows(), 256);
  std::vector<AxisPosition> positions(axes.size() * run);
  std::vector<uint32_t> slots(axes.size());
  std::ranges::transform(axes, slots.begin(), &Axis::slots);
  std::vector<uint64_t> starts(inputs.rows() + 1);
  std::vector<uint32_t> indices(inputs.rows() * MaxEntries());
  std::vector<double> values(indices.size());
  size_t entries = 0;
  uint32_t first = 0;
  for (size_t row = 0; row < inputs.rows(); ++row) {
    for (size_t a = 0; row % run == 0 && a < axes.size(); ++a) {
      axes[a].Locate(inputs.column(axes[a].column).cells, row,
                     std::span(positions).subspan(a * run, std::min(run, inputs.rows() - row)));
    }
    first = 0;
    for (const TableTerm& term : terms) {
      size_t count = 1;
      uint32_t cells = 1;
      indices[entries] = 0;
      values[entries] = 1;
      for (const uint32_t a : term.axes) {
        count = AddAxisToEntries(positions[a * run + row % run], slots[a], count, &indices[entries],
                                 &values[entries]);
        cells *= slots[a];
      }
      for (; count > 0; --count) indices[entries++] += first;
      first += cells;
    }
    starts[row + 1] = entries;
  }
  indices.resize(entries);
  values.resize(entries);
  blocks.emplace_back(SparseBlock{inputs.rows() > 0 ? first : width(), std::move(starts),
                                  std::move(indices), std::move(values), /*uncentered=*/true});
  return absl::OkStatus();
}

}  // namespace linserve
