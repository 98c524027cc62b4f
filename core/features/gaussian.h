#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_map.h"
#include "core/features/feature_spec.h"

namespace linserve {

// exp(-|x - position|^2 / width^2) for each centre, with training means in missing cells.
struct GaussianMap {
  std::vector<size_t> columns;
  std::vector<double> means;
  std::vector<GaussianCenter> centers;

  size_t width() const { return centers.size(); }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& schema) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

// `count` centres from the least to the largest value, each range / count wide.
std::vector<GaussianCenter> EvenCenters(double least, double most, size_t count);

}  // namespace linserve
