#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/search/layout.h"

namespace linserve::gam {

// A variable's cell in each of some rows, as one byte: the number of its bin, or the rank of its
// level from the commonest on.
struct BinnedVariable {
  static constexpr uint8_t kMissing = 255;

  // The first `training` of the rows settle the bins, of which there are at most `max_bins`.
  static BinnedVariable Of(const Layout& layout, uint32_t variable, std::span<const uint32_t> rows,
                           size_t training, size_t max_bins);

  uint32_t variable = 0;
  bool is_category = false;
  bool has_missing = false;
  size_t bins = 0;
  std::vector<uint8_t> codes;
  // For numbers: the round number at which each bin after the first begins, and one below that
  // with no training row between the two.
  std::vector<double> edges;
  std::vector<double> ramps;
  // For a category: the level of each code. The last code has all other levels.
  std::vector<uint32_t> levels;
};

}  // namespace linserve::gam
