#pragma once

#include <cstdint>
#include <span>

#include "core/linalg/matrix.h"

namespace linserve {

// All that a loss needs of some rows, beside their scores.
struct Responses {
  // One column for each regressed target. For classes, one column with each row's position among
  // them; a binary loss gets one column of +1 and -1 for each of its fits.
  Matrix targets;
  Vector weights;
  // What is added to each row's scores before the loss or the link sees them. Empty means zeros.
  Vector offsets;

  Index rows() const { return weights.size(); }
  bool has_offsets() const { return offsets.size() > 0; }

  // The rows at these positions.
  Responses Rows(std::span<const uint32_t> positions) const {
    return {.targets = targets(positions, Eigen::all),
            .weights = weights(positions),
            .offsets = has_offsets() ? Vector(offsets(positions)) : Vector()};
  }

  // Adds the offsets to the scores of the rows from `first` on.
  void AddOffsets(Index first, Block scores) const {
    if (has_offsets()) scores.colwise() += offsets.segment(first, scores.rows());
  }
};

}  // namespace linserve
