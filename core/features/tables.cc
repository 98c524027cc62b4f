#include "core/features/tables.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace linserve {
namespace {

// Gives use(slot, weight) the slots in which a cell has weight.
template <typename Use>
void ForSlotsOf(AxisPosition position, const Use& use) {
  if (position.slot < 0) return;
  use(position.slot, 1 - position.share);
  if (position.share != 0) use(position.slot + 1, position.share);
}

// The bins of one column are levels, and so get a reference level in an unpenalised fit.
CategoricalBlock BinLevels(const Axis& axis, const MapInputs& inputs) {
  std::vector<AxisPosition> positions(inputs.rows());
  axis.Locate(inputs.column(axis.column).cells, 0, positions);
  std::vector<int32_t> codes(positions.size());
  std::ranges::transform(positions, codes.begin(), &AxisPosition::slot);
  return {axis.slots(), std::move(codes)};
}

}  // namespace

std::string TablesMap::NameOf(const TableTerm& term, ColumnNames names) const {
  return axes[term.first].Name(names) + (term.second ? ":" + axes[*term.second].Name(names) : "");
}

size_t TablesMap::MostEntries() const {
  const auto entries = [&](uint32_t a) -> size_t {
    return axes[a].kind == AxisKind::kKnots ? 2 : 1;
  };
  size_t total = 0;
  for (const TableTerm& term : terms) {
    total += entries(term.first) * (term.second ? entries(*term.second) : 1);
  }
  return total;
}

size_t TablesMap::width() const {
  size_t total = 0;
  for (const TableTerm& term : terms) total += WidthOf(term);
  return total;
}

FeatureLabel TablesMap::Label(size_t j, ColumnNames names) const {
  const TableTerm* term = terms.data();
  for (; j >= WidthOf(*term); ++term) j -= WidthOf(*term);
  const auto name = [&](const Axis& axis, size_t slot) {
    return axis.Name(names) + "=" + axis.SlotName(slot);
  };
  const Axis& first = axes[term->first];
  if (!term->second) return {name(first, j), {first.column}};
  const Axis& second = axes[*term->second];
  return {name(first, j / second.slots()) + ":" + name(second, j % second.slots()),
          {first.column, second.column}};
}

bool TablesMap::Suits(const Schema& columns) const {
  if (!std::ranges::all_of(axes, [&](const Axis& axis) { return axis.Suits(columns); })) {
    return false;
  }
  double features = 0;
  for (const TableTerm& term : terms) {
    if (std::max(term.first, term.second.value_or(0)) >= axes.size()) return false;
    features += static_cast<double>(WidthOf(term));
  }
  return features > 0 && features <= std::numeric_limits<int32_t>::max();
}

size_t TablesMap::Bytes(const MapInputs& inputs) const {
  return inputs.rows() * (MostEntries() * (sizeof(uint32_t) + sizeof(double)) + sizeof(uint64_t));
}

absl::Status TablesMap::Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const {
  if (terms.size() == 1 && !terms[0].second && axes[terms[0].first].kind != AxisKind::kKnots) {
    blocks.emplace_back(BinLevels(axes[terms[0].first], inputs));
    return absl::OkStatus();
  }
  const size_t run = std::min<size_t>(inputs.rows(), 1024);
  std::vector<AxisPosition> positions(axes.size() * run);
  std::vector<uint32_t> slots(axes.size());
  std::ranges::transform(axes, slots.begin(), &Axis::slots);
  std::vector<uint64_t> starts(inputs.rows() + 1);
  std::vector<uint32_t> indices(inputs.rows() * MostEntries());
  std::vector<double> values(indices.size());
  size_t entries = 0;
  for (size_t row = 0; row < inputs.rows(); ++row) {
    for (size_t a = 0; row % run == 0 && a < axes.size(); ++a) {
      axes[a].Locate(inputs.column(axes[a].column).cells, row,
                     std::span(positions).subspan(a * run, std::min(run, inputs.rows() - row)));
    }
    const AxisPosition* own = &positions[row % run];
    uint32_t first = 0;
    for (const TableTerm& term : terms) {
      const uint32_t stride = term.second ? slots[*term.second] : 1;
      const AxisPosition second = term.second ? own[*term.second * run] : AxisPosition{0};
      ForSlotsOf(own[term.first * run], [&](uint32_t i, double weight) {
        ForSlotsOf(second, [&](uint32_t j, double other) {
          indices[entries] = first + i * stride + j;
          values[entries++] = weight * other;
        });
      });
      first += slots[term.first] * stride;
    }
    starts[row + 1] = entries;
  }
  indices.resize(entries);
  values.resize(entries);
  blocks.emplace_back(SparseBlock{width(), std::move(starts), std::move(indices), std::move(values),
                                  /*uncentered=*/true});
  return absl::OkStatus();
}

}  // namespace linserve
