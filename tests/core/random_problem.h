#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "core/linalg/design_matrix.h"
#include "core/solve/problem.h"

namespace linserve {

class RandomNumbers {
 public:
  explicit RandomNumbers(uint64_t seed) : engine_(seed) {}

  Matrix Normal(Index rows, Index columns);
  // From 0 up to, but without, `end`.
  Index Below(Index end) { return static_cast<Index>(engine_() % end); }

 private:
  std::mt19937_64 engine_;
};

// A block of every kind and layout, beside the same features as a plain matrix.
struct MixedFeatures {
  std::vector<FeatureBlock> blocks;
  Matrix plain;
};

// `vector_width` columns are stored row after row, and three more column after column.
MixedFeatures RandomFeatures(RandomNumbers& random, Index rows, Index vector_width);

// Rows of a few words each, from more words than there are rows.
std::vector<FeatureBlock> WideWords(RandomNumbers& random, Index rows, Index width);

FeatureBlock ColumnsOf(const Matrix& matrix);
std::vector<uint32_t> FirstRows(Index count);

// A noisy linear problem with unequal row weights. `classes` above zero makes it softmax.
Problem RandomProblem(RandomNumbers& random, const std::vector<FeatureBlock>& blocks, Index rows,
                      LossKind loss, Index classes, Watch& watch);

}  // namespace linserve
