#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <utility>

namespace linserve {

// std::shuffle differs between standard libraries. The engine itself does not.
inline void ShufflePortably(std::span<uint32_t> items, std::mt19937_64& engine) {
  for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[engine() % i]);
}

}  // namespace linserve
