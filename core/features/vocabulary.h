#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/level_index.h"

namespace linserve {

// An immutable list of strings that can be searched in constant time. Copies share it.
class Vocabulary {
 public:
  Vocabulary() : Vocabulary(std::vector<std::string>()) {}
  // With `literal`, FindLevel knows no other spelling of a level, and only "" for a missing cell.
  explicit Vocabulary(std::vector<std::string> entries, bool literal = false);

  const std::vector<std::string>& entries() const;
  size_t size() const { return entries().size(); }
  bool literal() const;
  // The bytes of the longest entry.
  size_t longest() const;
  // The first position of `entry`, or -1.
  int32_t Find(std::string_view entry) const;
  // For a category's levels: the one that a cell means, kUnseenLevel or kMissingLevel.
  int32_t FindLevel(std::string_view cell) const;

 private:
  struct Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace linserve
