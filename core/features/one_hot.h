#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/data/tally.h"
#include "core/features/feature_map.h"
#include "core/features/vocabulary.h"

namespace linserve {

// One feature a level, none dropped. An unseen level gives all zeros.
struct OneHotMap {
  size_t column = 0;
  Vocabulary levels;           // sorted, after any that the spec put first
  bool missing_level = false;  // whether a last feature stands for missing cells

  size_t width() const { return levels.size() + (missing_level ? 1 : 0); }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

OneHotMap FitOneHot(size_t column, const InputColumn& input, const Tally& levels, bool has_missing);

}  // namespace linserve
