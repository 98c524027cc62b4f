#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace linserve {

// What a cell can be that is none of a model's levels.
inline constexpr int32_t kUnseenLevel = -1;
inline constexpr int32_t kMissingLevel = -2;  // blank, or spelled like NA or null

// Finds the level that a cell means, however a client spelled it. The nearest of these readings
// that fits any level decides, and the cell is unseen if it fits several:
//
//   1. the same bytes
//   2. the same but for Unicode's composition, the spaces around it, line ends, or a final ".0"
//   3. the same but for letter case
//   4. the same but for compatible forms, such as full-width letters
//   5. the same number, where true is 1 and false is 0
//   6. the same number once rounded to a float, or a long integer to a double
class LevelIndex {
 public:
  // `levels` must outlive the index.
  explicit LevelIndex(std::span<const std::string> levels);

  // A position in the levels, kUnseenLevel or kMissingLevel.
  int32_t Find(std::string_view cell) const;

 private:
  std::span<const std::string> levels_;
  // For each level, a hash that all its readings share, and its position. Sorted.
  std::vector<std::pair<size_t, int32_t>> hashes_;
};

}  // namespace linserve
