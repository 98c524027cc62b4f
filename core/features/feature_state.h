#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "core/features/bag_of_words.h"
#include "core/features/derived.h"
#include "core/features/gaussian.h"
#include "core/features/numbers.h"
#include "core/features/polynomial.h"
#include "core/features/tables.h"
#include "core/features/timestamp.h"
#include "core/features/vectors.h"
#include "core/features/word_vectors.h"

namespace linserve {

using FeatureMap =
    std::variant<NumberMap, MissingMap, PolynomialMap, GaussianMap, BagOfWordsMap, WordVectorMap,
                 TimestampMap, DenseVectorMap, SparseVectorMap, TablesMap>;

// All that a FeatureSet has learnt, and all that must be stored of it.
struct FeatureState {
  std::vector<std::string> columns;  // the schema's names, then those of the derived columns
  std::vector<Derivation> derivations;
  std::vector<size_t> complete;  // the columns where a missing cell is unexpected
  std::vector<size_t> required;  // those where it refuses the row
  std::vector<size_t> closed;    // those where an unseen level does
  std::vector<FeatureMap> maps;
};

// The unit of a model: one table of a map of tables, or all the features of any other map.
struct Term {
  size_t first = 0;  // its features
  size_t width = 0;
  const FeatureMap* map = nullptr;
  Grid grid;                       // without axes unless it is a table
  std::span<const double> errors;  // as a table has them

  bool is_table() const { return !grid.axes.empty(); }
  bool is_category() const {
    return grid.axes.size() == 1 && grid.axes[0]->kind == AxisKind::kLevels;
  }
  FeatureLabel Label(size_t j, ColumnNames names) const {
    if (is_table()) return grid.Label(j, names);
    return std::visit([&](const auto& kind) { return kind.Label(j, names); }, *map);
  }
};

inline size_t WidthOf(const FeatureMap& map) {
  return std::visit([](const auto& kind) { return kind.width(); }, map);
}

}  // namespace linserve
