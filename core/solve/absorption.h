#pragma once

#include <cstdint>
#include <vector>

#include "core/solve/problem.h"

namespace linserve {

using Category = DesignMatrix::Placed<CategoricalBlock>;

// The absorbed categories of a fit, and the rows that tell nothing of its other columns because one
// level's effect alone fits them.
struct Absorption {
  struct Factor {
    Category levels;
    size_t kept_levels = 0;
    std::vector<uint32_t> singletons;  // levels
    std::vector<uint32_t> all_zero;    // levels, under the log link
  };
  // Rows that were set aside together, for their levels of one factor.
  struct Removal {
    size_t factor = 0;
    std::vector<uint32_t> rows;
  };

  std::vector<Factor> factors;
  std::vector<Removal> removals;  // in order: setting rows aside may leave further levels alone
  std::vector<bool> kept;         // one for each row of the problem

  bool Covers(Index column) const;
};

// `absorbed` marks features. `repeated` marks the rows that are several observations, or is empty.
Absorption FindAbsorption(const Problem& problem, const std::vector<bool>& absorbed,
                          const std::vector<bool>& repeated);

}  // namespace linserve
