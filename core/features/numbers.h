#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_map.h"

namespace linserve {

// A number column itself, with its training mean in missing cells.
struct NumberMap {
  size_t column = 0;
  double mean = 0;

  size_t width() const { return 1; }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

// 1 where a number, timestamp or element of a dense vector is missing, else 0.
struct MissingMap {
  size_t column = 0;

  size_t width() const { return 1; }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

}  // namespace linserve
