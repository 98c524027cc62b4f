#pragma once

#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "core/linalg/matrix.h"

namespace linserve {

// The rows in a new order each epoch. Unlike std::shuffle's, it is the same on every platform.
struct RowOrder {
  RowOrder(Index count, uint64_t seed) : rows(count), random(seed) {
    std::iota(rows.begin(), rows.end(), 0);
  }

  std::span<const uint32_t> Shuffled() {
    for (size_t i = rows.size(); i > 1; --i) std::swap(rows[i - 1], rows[random() % i]);
    return rows;
  }

  std::vector<uint32_t> rows;
  std::mt19937_64 random;
};

}  // namespace linserve
