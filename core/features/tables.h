#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/features/axis.h"
#include "core/features/feature_map.h"

namespace linserve {

// A table over one axis, or over two. It has a feature for each slot or each pair of slots, with
// the second axis running fastest. A feature is the row's weight in that slot, or the product of
// its two weights, so the coefficients are the table's values.
struct TableTerm {
  uint32_t first = 0;  // positions in the map's axes
  std::optional<uint32_t> second;
  std::vector<double> errors;  // of each coefficient, for a band to draw; or empty
};

// Curves, bins and pairs. Terms share their axes, so that each cell is looked up once.
struct TablesMap {
  std::vector<Axis> axes;
  std::vector<TableTerm> terms;

  size_t WidthOf(const TableTerm& term) const {
    return axes[term.first].slots() * (term.second ? axes[*term.second].slots() : 1);
  }
  // The most features of a row that are not zero.
  size_t MostEntries() const;
  // "a", or "a:b" for a pair.
  std::string NameOf(const TableTerm& term, ColumnNames names) const;

  size_t width() const;
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

}  // namespace linserve
