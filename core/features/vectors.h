#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_map.h"

namespace linserve {

// The elements of dense vectors, with training means in missing ones. Sparse cells will do too.
struct DenseVectorMap {
  size_t column = 0;
  std::vector<double> means;

  size_t width() const { return means.size(); }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

// The elements of sparse vectors. Dense cells will do too, and whatever is missing is zero. An
// element past the width is treated like an unseen level.
struct SparseVectorMap {
  size_t column = 0;
  size_t elements = 0;

  size_t width() const { return elements; }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

}  // namespace linserve
