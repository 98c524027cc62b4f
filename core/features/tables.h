#pragma once

#include <cstdint>
#include <vector>

#include "core/features/grid.h"

namespace linserve {

// A table with a feature for each cell of its grid. A feature is the product of the row's weights
// in the cell's slots, so the coefficients are the table's values.
struct TableTerm {
  std::vector<uint32_t> axes;  // positions in the map's axes
  std::vector<double> errors;  // of each coefficient, for a band to draw; or empty
};

// Categories, curves, bins and interactions. Terms share their axes, so that each cell of a row is
// looked up once.
struct TablesMap {
  std::vector<Axis> axes;
  std::vector<TableTerm> terms;

  // The map of one table.
  static TablesMap Of(std::vector<Axis> axes);

  Grid GridOf(const TableTerm& term) const;
  // Whether the map is a category's own table, which reports the levels that it never saw.
  bool is_category() const;
  // The most features of a row that are not zero.
  size_t MaxEntries() const;

  size_t width() const;
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

}  // namespace linserve
