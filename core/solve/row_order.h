#pragma once

#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "core/base/shuffle.h"
#include "core/linalg/matrix.h"

namespace linserve {

// The rows in a new order each epoch.
struct RowOrder {
  RowOrder(Index count, uint64_t seed) : rows(count), random(seed) {
    std::iota(rows.begin(), rows.end(), 0);
  }

  std::span<const uint32_t> Shuffled() {
    ShufflePortably(rows, random);
    return rows;
  }

  std::vector<uint32_t> rows;
  std::mt19937_64 random;
};

}  // namespace linserve
