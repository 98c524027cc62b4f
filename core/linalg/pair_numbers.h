#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace linserve {

// For each position, the rank of its pair of numbers among the distinct pairs. The first numbers
// are small enough to index an array.
std::vector<uint32_t> NumberPairs(std::span<const uint32_t> first,
                                  std::span<const uint32_t> second);

}  // namespace linserve
